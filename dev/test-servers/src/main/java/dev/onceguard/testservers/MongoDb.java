package dev.onceguard.testservers;

import com.mongodb.MongoException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.bson.Document;
import org.jspecify.annotations.Nullable;

/** A private MongoDB replica set on loopback. A test that uses it brings the driver. */
public final class MongoDb implements AutoCloseable {
    private static final Duration LIMIT = Duration.ofSeconds(60);
    private static @Nullable MongoDb shared;

    private final List<LoopbackProcess> processes = new ArrayList<>();
    private final List<MongoClient> members = new ArrayList<>();

    private MongoDb() {}

    /** A set of one member, which lives as long as the JVM. */
    public static synchronized MongoDb shared() {
        if (shared == null) {
            shared = start(1);
        }
        return shared;
    }

    /** Returns once there is a primary. Where MongoDB cannot be had, this aborts the test, or fails it with {@code CI=true}. */
    public static MongoDb start(int size) {
        MongoDb set = launch(size, List.of("--replSet", "rs0"));
        set.initiate();
        return set;
    }

    /** A server that is in no set, and so has no transactions. Reach it at {@link #primaryAddress}. */
    public static MongoDb standalone() {
        return launch(1, List.of());
    }

    private static MongoDb launch(int size, List<String> options) {
        MongoDb set = new MongoDb();
        try {
            String program = CondaForge.install(Cache.USER, "mongodb", "8.3")
                    .resolve("bin/mongod")
                    .toString();
            for (int i = 0; i < size; i++) {
                set.launch(program, options);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (NotInstalledException e) {
            throw NoServerException.skipOrFail(
                    "No MongoDB (%s). Put a working micromamba on the PATH.".formatted(e.getMessage()));
        }
        return set;
    }

    /** The URL of a new, empty database. */
    public String newDatabaseUrl() {
        return processes.stream().map(MongoDb::hostOf).collect(Collectors.joining(",", "mongodb://", "/test_"))
                + UUID.randomUUID().toString().substring(0, 8) + "?replicaSet=rs0";
    }

    public InetSocketAddress primaryAddress() {
        return new InetSocketAddress(
                InetAddress.getLoopbackAddress(), processes.get(primary()).port());
    }

    /** Has the primary hand over to a secondary, and returns once that takes writes. */
    public void stepDown() {
        int former = primary();
        ask(former, new Document("replSetStepDown", 10).append("secondaryCatchUpPeriodSecs", 10));
        await("another primary", () -> primary() != former);
    }

    /** While this is on, no write reaches a majority. */
    public void holdReplication(boolean on) {
        int primary = primary();
        IntStream.range(0, members.size())
                .filter(member -> member != primary)
                .forEach(member -> ask(
                        member, on ? new Document("fsync", 1).append("lock", true) : new Document("fsyncUnlock", 1)));
    }

    /** Does at once what the server does to a transaction after a minute. */
    public void abortOpenTransactions() {
        int primary = primary();
        List<Document> sessions = members.get(primary)
                .getDatabase("admin")
                .aggregate(List.of(
                        Document.parse("{$currentOp: {idleSessions: true, allUsers: true}}"),
                        Document.parse("{$match: {transaction: {$exists: true}, type: 'idleSession'}}"),
                        Document.parse("{$project: {id: '$lsid.id'}}")))
                .into(new ArrayList<>());
        ask(primary, new Document("killSessions", sessions));
    }

    @Override
    public void close() {
        members.forEach(MongoClient::close);
        processes.forEach(LoopbackProcess::stop);
    }

    private void launch(String program, List<String> options) throws IOException {
        LoopbackProcess process = new LoopbackProcess("mongodb");
        List<String> command = new ArrayList<>(List.of(program, "--nounixsocket"));
        command.addAll(options);
        command.addAll(List.of("--bind_ip", LoopbackProcess.HOST, "--port", String.valueOf(process.port())));
        command.addAll(List.of("--dbpath", process.folder().toString()));
        command.addAll(List.of(
                "--wiredTigerCacheSizeGB", "0.25", "--oplogSize", "128", "--setParameter", "ttlMonitorSleepSecs=1"));
        // So that the members start side by side. The first command waits for each.
        process.start(command, () -> true);
        processes.add(process);
        members.add(MongoClients.create("mongodb://" + hostOf(process) + "/?directConnection=true"));
    }

    private void initiate() {
        List<Document> config = new ArrayList<>();
        for (int i = 0; i < members.size(); i++) {
            ask(i, new Document("ping", 1));
            config.add(new Document("_id", i).append("host", hostOf(processes.get(i))));
        }
        Document settings = new Document("heartbeatIntervalMillis", 200);
        ask(
                0,
                new Document(
                        "replSetInitiate",
                        new Document("_id", "rs0").append("members", config).append("settings", settings)));
        for (int i = 0; i < members.size(); i++) {
            int member = i;
            await("its members", () -> is(member, "secondary") || is(member, "isWritablePrimary"));
        }
        // An election by itself would come only after ten seconds.
        await(
                "a primary",
                () -> IntStream.range(0, members.size()).anyMatch(member -> is(member, "isWritablePrimary"))
                        || stepsUp());
    }

    private boolean stepsUp() {
        try {
            ask(0, new Document("replSetStepUp", 1));
            return is(0, "isWritablePrimary");
        } catch (MongoException notYet) {
            return false;
        }
    }

    private int primary() {
        int[] found = {-1};
        await("a primary", () -> {
            found[0] = IntStream.range(0, members.size())
                    .filter(member -> is(member, "isWritablePrimary"))
                    .findFirst()
                    .orElse(-1);
            return found[0] >= 0;
        });
        return found[0];
    }

    private boolean is(int member, String role) {
        return ask(member, new Document("hello", 1)).getBoolean(role, false);
    }

    private Document ask(int member, Document command) {
        return members.get(member).getDatabase("admin").runCommand(command);
    }

    private static void await(String what, BooleanSupplier condition) {
        if (!Wait.until(condition, LIMIT)) {
            throw new IllegalStateException("MongoDB waited " + LIMIT + " in vain for " + what);
        }
    }

    private static String hostOf(LoopbackProcess process) {
        return LoopbackProcess.HOST + ":" + process.port();
    }
}
