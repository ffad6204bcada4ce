package dev.onceguard.testservers;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A database server of one test's own, which that test may kill. */
public final class CrashableServer implements AutoCloseable {
    private final LoopbackProcess process;
    private final TestDatabase database;

    private CrashableServer(LoopbackProcess process, TestDatabase database) {
        this.process = process;
        this.database = database;
    }

    /** Starts a private process. Where that cannot be had, this aborts the test, or fails it under {@code CI=true}. */
    public static CrashableServer start(Database kind) throws IOException {
        List<LoopbackProcess> started = new ArrayList<>();
        try {
            String url = kind.recipe().startProcess(started::add);
            return new CrashableServer(started.get(0), new TestDatabase(ServerDatabase.createOn(JdbcUrl.parse(url))));
        } catch (NotInstalledException e) {
            throw NoServerException.skipOrFail("No private " + kind + " server (" + e.getMessage() + ").");
        }
    }

    /** An empty database on this server. */
    public TestDatabase database() {
        return database;
    }

    /** Sends SIGKILL, and returns once the server has recovered. */
    public void crashAndRestart() throws IOException {
        process.crashAndRestart();
    }

    @Override
    public void close() {
        try {
            database.close();
        } finally {
            process.stop();
        }
    }
}
