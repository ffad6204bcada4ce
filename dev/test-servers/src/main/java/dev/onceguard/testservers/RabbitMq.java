package dev.onceguard.testservers;

import static dev.onceguard.testservers.LoopbackProcess.HOST;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A private RabbitMQ node on loopback, with the default account. */
public final class RabbitMq implements AutoCloseable {
    private final LoopbackProcess portMapper = new LoopbackProcess("epmd");
    private final LoopbackProcess node = new LoopbackProcess("rabbitmq");

    private RabbitMq() throws IOException {}

    /** Where RabbitMQ cannot be had, this aborts the test, or fails it if the environment has {@code CI=true}. */
    public static RabbitMq start() {
        try {
            Path home = CondaForge.install(Cache.USER, "rabbitmq-server", "4.2");
            RabbitMq server = new RabbitMq();
            server.startFrom(home);
            return server;
        } catch (NotInstalledException e) {
            throw NoServerException.skipOrFail(
                    "No RabbitMQ server (%s). Put a working micromamba on the PATH.".formatted(e.getMessage()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The AMQP port on 127.0.0.1. */
    public int port() {
        return node.port();
    }

    @Override
    public void close() {
        node.stop();
        portMapper.stop();
    }

    private void startFrom(Path home) throws IOException {
        // Erlang would start a port mapper that listens on every interface and outlives the tests.
        portMapper.start(
                List.of(home + "/bin/epmd", "-address", HOST, "-port", "" + portMapper.port()),
                () -> listens(portMapper));
        Path folder = node.folder();
        Path config = Files.writeString(folder.resolve("rabbitmq.conf"), """
                listeners.tcp.1 = %1$s:%2$d
                distribution.listener.interface = %1$s
                """.formatted(HOST, port()));
        node.start(
                List.of(
                        "env",
                        "PATH=" + home + "/bin:" + System.getenv("PATH"),
                        "HOME=" + folder,
                        "ERL_CRASH_DUMP_SECONDS=0",
                        "ERL_EPMD_ADDRESS=" + HOST,
                        "ERL_EPMD_PORT=" + portMapper.port(),
                        "ERL_AFLAGS=-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false",
                        "RABBITMQ_NODENAME=onceguard@localhost",
                        "RABBITMQ_DIST_PORT=" + Ports.reserve(),
                        "RABBITMQ_CONFIG_FILE=" + config,
                        "RABBITMQ_ENABLED_PLUGINS_FILE=" + folder.resolve("plugins"),
                        "RABBITMQ_MNESIA_BASE=" + folder.resolve("data"),
                        "RABBITMQ_LOG_BASE=" + folder,
                        "RABBITMQ_LOGS=-",
                        // Together these make the script become the node, so that a kill reaches it, but open no shell.
                        "RABBITMQ_ALLOW_INPUT=true",
                        home + "/lib/rabbitmq/sbin/rabbitmq-server",
                        "-noinput"),
                () -> listens(node));
    }

    private static boolean listens(LoopbackProcess process) {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), process.port())) {
            return socket.isConnected();
        } catch (IOException notYet) {
            return false;
        }
    }
}
