package dev.onceguard.servlet;

import jakarta.servlet.ServletContainerInitializer;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Context;
import org.apache.catalina.startup.ExpandWar;
import org.apache.catalina.startup.Tomcat;
import org.apache.catalina.valves.ErrorReportValve;
import org.apache.tomcat.util.descriptor.web.ErrorPage;
import org.eclipse.jetty.ee10.servlet.ErrorPageErrorHandler;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.server.ServerConnector;

/** A real servlet container on a free loopback port. */
enum Container {
    TOMCAT {
        @Override
        Server start(ServletContainerInitializer application) throws Exception {
            TOMCAT_LOG.setLevel(Level.OFF);
            Path base = Files.createTempDirectory("onceguard-tomcat");
            Tomcat tomcat = new Tomcat();
            tomcat.setBaseDir(base.toString());
            tomcat.setPort(0);
            tomcat.getConnector().setProperty("address", LOOPBACK);
            ErrorReportValve withoutStackTraces = new ErrorReportValve();
            withoutStackTraces.setShowReport(false);
            tomcat.getHost().getPipeline().addValve(withoutStackTraces);
            Context context = tomcat.addContext("", base.toString());
            ErrorPage page = new ErrorPage();
            page.setErrorCode(STATUS_WITH_ERROR_PAGE);
            page.setLocation(ERROR_PAGE);
            context.addErrorPage(page);
            context.addServletContainerInitializer(application, null);
            tomcat.start();
            return new Server(tomcat.getConnector().getLocalPort(), () -> {
                tomcat.stop();
                tomcat.destroy();
                ExpandWar.delete(base.toFile());
                // Tomcat leaves its folder here, and the next one would create it again.
                System.clearProperty("catalina.home");
            });
        }
    },
    JETTY {
        @Override
        Server start(ServletContainerInitializer application) throws Exception {
            var jetty = new org.eclipse.jetty.server.Server();
            ServerConnector connector = new ServerConnector(jetty);
            connector.setHost(LOOPBACK);
            jetty.addConnector(connector);
            ErrorPageErrorHandler errors = new ErrorPageErrorHandler();
            errors.setShowStacks(false);
            errors.addErrorPage(STATUS_WITH_ERROR_PAGE, ERROR_PAGE);
            ServletContextHandler context = new ServletContextHandler(ServletContextHandler.SESSIONS);
            context.setErrorHandler(errors);
            context.addServletContainerInitializer(application);
            jetty.setHandler(context);
            jetty.start();
            return new Server(connector.getLocalPort(), jetty::stop);
        }
    };

    static final String LOOPBACK = "127.0.0.1";
    static final int STATUS_WITH_ERROR_PAGE = 418;
    static final String ERROR_PAGE = "/error-page";

    /** Held, because a logger that is collected forgets its level. */
    private static final Logger TOMCAT_LOG = Logger.getLogger("org.apache");

    abstract Server start(ServletContainerInitializer application) throws Exception;

    record Server(int port, AutoCloseable container) implements AutoCloseable {
        URI uri(String path) {
            return URI.create("http://" + LOOPBACK + ":" + port + path);
        }

        @Override
        public void close() throws IOException {
            try {
                container.close();
            } catch (Exception e) {
                throw new IOException("The container did not stop", e);
            }
        }
    }
}
