package dev.onceguard.testservers;

import java.net.InetSocketAddress;
import java.util.UUID;

/** A database with a unique name on a shared server. */
record ServerDatabase(JdbcUrl server, String name) implements Location {
    static ServerDatabase createOn(JdbcUrl server) {
        String name = "onceguard_" + UUID.randomUUID().toString().replace("-", "");
        Jdbc.execute(server.text(), "CREATE DATABASE " + name);
        return new ServerDatabase(server, name);
    }

    @Override
    public String url(String extraParameters) {
        return server.withDatabase(name).withParameters(extraParameters).text();
    }

    @Override
    public String urlVia(TcpProxy proxy) {
        // PostgreSQL's driver would stop sending a statement's text, which the proxy looks for, after five uses.
        String readable =
                isPostgres() ? "sslmode=disable&prepareThreshold=0" : "sslMode=DISABLED&allowPublicKeyRetrieval=true";
        return new ServerDatabase(server.withLoopbackPort(proxy.port()), name).url(readable);
    }

    @Override
    public InetSocketAddress address() {
        return new InetSocketAddress(server.host(), server.port());
    }

    @Override
    public void drop() {
        Jdbc.execute(server.text(), "DROP DATABASE IF EXISTS " + name + (isPostgres() ? " WITH (FORCE)" : ""));
    }

    private boolean isPostgres() {
        return server.prefix().startsWith("jdbc:postgresql:");
    }
}
