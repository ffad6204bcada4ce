package dev.onceguard.testservers;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;

/**
 * A private Valkey or Redis process on loopback, which a test may kill, pause and reconfigure. By default it has the
 * append-only file that the store asks for.
 */
public final class Valkey implements AutoCloseable {
    private static final Duration LIMIT = Duration.ofSeconds(30);

    private final RedisProgram program;
    private final LoopbackProcess process;

    private Valkey(RedisProgram program, LoopbackProcess process) {
        this.program = program;
        this.process = process;
    }

    /**
     * Starts a server with further arguments, such as {@code "--maxmemory", "8mb"}. Where Valkey cannot be had, this
     * aborts the test, or fails it if the environment has {@code CI=true}.
     */
    public static Valkey start(String... serverArguments) {
        return start(RedisProgram.VALKEY, serverArguments);
    }

    /** Like {@link #start(String...)}, with another program. */
    public static Valkey start(RedisProgram program, String... serverArguments) {
        try {
            List<String> command = new ArrayList<>(List.of(program.find()));
            LoopbackProcess process = new LoopbackProcess("valkey");
            command.addAll(List.of("--bind", LoopbackProcess.HOST));
            command.addAll(List.of("--port", String.valueOf(process.port())));
            command.addAll(List.of("--dir", process.folder().toString()));
            command.addAll(List.of("--save", ""));
            command.addAll(List.of("--appendonly", "yes", "--appendfsync", "always"));
            command.addAll(List.of("--repl-diskless-sync-delay", "0"));
            command.addAll(List.of(serverArguments));
            Valkey server = new Valkey(program, process);
            process.start(command, server::answers);
            return server;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Starts a server that saves nothing to disk. */
    public static Valkey withoutPersistence() {
        return start("--appendonly", "no");
    }

    /** Starts a replica of the same program, and returns once it is in sync. */
    public static Valkey replicaOf(Valkey primary) {
        Valkey replica = start(primary.program);
        replica.follow(primary);
        return replica;
    }

    /** Makes this server a replica, and returns once it is in sync. */
    public void follow(Valkey primary) {
        ask(node -> node.replicaof(LoopbackProcess.HOST, primary.process.port()));
        awaitSyncWith(primary);
        primary.awaitAcknowledgement(node -> node.publish("sync", ""));
    }

    /** Where clients connect. */
    public InetSocketAddress address() {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), process.port());
    }

    /** Sends SIGKILL and waits until the server is gone. */
    public void kill() {
        process.stop();
    }

    /** Sends SIGKILL, and returns once the server is back. It keeps its data only if it has an append-only file. */
    public void crashAndRestart() throws IOException {
        process.crashAndRestart();
    }

    /** Sends SIGSTOP. */
    public void pause() {
        process.signal("STOP");
    }

    /** Sends SIGCONT. */
    public void resume() {
        process.signal("CONT");
    }

    @Override
    public void close() {
        kill();
    }

    /** Sends commands on a connection of their own. */
    public <T> T ask(Function<Jedis, T> commands) {
        try (Jedis connection = new Jedis(LoopbackProcess.HOST, process.port())) {
            return commands.apply(connection);
        }
    }

    /** Asks until the condition holds, and fails after 30 seconds. */
    public void await(String what, Predicate<Jedis> condition) {
        if (!ask(connection -> Wait.until(() -> condition.test(connection), LIMIT))) {
            throw new IllegalStateException("Valkey at " + address() + " waited " + LIMIT + " in vain for " + what);
        }
    }

    RedisProgram program() {
        return program;
    }

    void awaitSyncWith(Valkey primary) {
        await("its primary", node -> node.info("replication").contains("master_link_status:up"));
        String online = "port=" + process.port() + ",state=online";
        primary.await("its replica", node -> node.info("replication").contains(online));
    }

    /** A replica that is online may get no writes for another second. Takes a command that replicas are sent. */
    void awaitAcknowledgement(Consumer<Jedis> write) {
        await("its replicas to acknowledge", node -> {
            int online = node.info("replication").split("state=online", -1).length - 1;
            write.accept(node);
            return node.waitReplicas(online, 100) == online;
        });
    }

    private boolean answers() {
        try {
            return ask(Jedis::ping) != null;
        } catch (JedisDataException refusal) {
            // A server that wants a password is up.
            return !String.valueOf(refusal.getMessage()).startsWith("LOADING");
        } catch (JedisConnectionException notYet) {
            return false;
        }
    }
}
