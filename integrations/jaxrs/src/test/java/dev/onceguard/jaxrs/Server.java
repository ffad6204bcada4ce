package dev.onceguard.jaxrs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.httpcontract.Endpoint;
import io.undertow.Undertow;
import io.undertow.UndertowOptions;
import io.undertow.server.HttpHandler;
import io.undertow.servlet.Servlets;
import io.undertow.servlet.api.DeploymentInfo;
import io.undertow.servlet.api.DeploymentManager;
import jakarta.servlet.ServletException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Undertow on loopback, with a deployment for each endpoint. */
final class Server implements AutoCloseable {
    private final Map<String, HttpHandler> sites = new ConcurrentHashMap<>();
    private final Undertow undertow = Undertow.builder()
            .addHttpListener(0, "127.0.0.1")
            // Above the feature's own limit, which is the one under test.
            .setServerOption(UndertowOptions.MAX_ENTITY_SIZE, 64L << 20)
            .setHandler(exchange -> sites.get(exchange.getRequestHeaders().getFirst(Endpoint.HEADER))
                    .handleRequest(exchange))
            .build();

    Server() {
        undertow.start();
        assertThat(address().getAddress().isLoopbackAddress()).isTrue();
    }

    private InetSocketAddress address() {
        return (InetSocketAddress) undertow.getListenerInfo().get(0).getAddress();
    }

    Endpoint newEndpoint() {
        return new Endpoint(address().getPort());
    }

    void deploy(Endpoint endpoint, DeploymentInfo info) throws ServletException {
        info.setDeploymentName(endpoint.id).setContextPath("/").setClassLoader(Server.class.getClassLoader());
        DeploymentManager manager = Servlets.newContainer().addDeployment(info);
        manager.deploy();
        sites.put(endpoint.id, manager.start());
    }

    @Override
    public void close() {
        undertow.stop();
    }
}
