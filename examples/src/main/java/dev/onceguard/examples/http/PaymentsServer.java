package dev.onceguard.examples.http;

import jakarta.servlet.ServletContextListener;
import java.io.IOException;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.security.Constraint;
import org.eclipse.jetty.security.HashLoginService;
import org.eclipse.jetty.security.SecurityHandler;
import org.eclipse.jetty.security.UserStore;
import org.eclipse.jetty.security.authentication.BasicAuthenticator;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.security.Credential;

/** The program behind {@code mvn -q -Pdemo,http}. It takes {@code -Dhttp.port}. */
public final class PaymentsServer {

    private PaymentsServer() {}

    public static void main(String[] args) throws Exception {
        try {
            Server server = start(Integer.parseInt(System.getProperty("http.port", "8080")));
            System.out.println("POST to " + server.getURI().resolve("/payments") + " as demo:demo. Ctrl+C stops it.");
            server.join();
        } catch (IOException | IllegalArgumentException e) {
            // An exception would make Maven bury the line that matters.
            System.out.println("Cannot start: " + e.getMessage() + ". Choose a free port with -Dhttp.port=PORT.");
            System.exit(1);
        }
    }

    static Server start(int port) throws Exception {
        return start(port, new PaymentsApplication());
    }

    static Server start(int port, ServletContextListener application) throws Exception {
        HttpConfiguration terse = new HttpConfiguration();
        terse.setSendDateHeader(false);
        terse.setSendServerVersion(false);
        Server server = new Server();
        ServerConnector connector = new ServerConnector(server, new HttpConnectionFactory(terse));
        connector.setHost("127.0.0.1");
        connector.setPort(port);
        server.addConnector(connector);

        ServletContextHandler context = new ServletContextHandler();
        context.setSecurityHandler(basicAuthentication("demo", "guest"));
        context.addEventListener(application);
        server.setHandler(context);
        server.start();
        return server;
    }

    /** Each user's password is their name. */
    private static SecurityHandler basicAuthentication(String... names) {
        UserStore users = new UserStore();
        for (String name : names) {
            users.addUser(name, Credential.getCredential(name), new String[] {"customer"});
        }
        HashLoginService login = new HashLoginService("payments");
        login.setUserStore(users);
        SecurityHandler.PathMapped security = new SecurityHandler.PathMapped();
        security.put("/*", Constraint.ANY_USER);
        security.setAuthenticator(new BasicAuthenticator());
        security.setLoginService(login);
        return security;
    }
}
