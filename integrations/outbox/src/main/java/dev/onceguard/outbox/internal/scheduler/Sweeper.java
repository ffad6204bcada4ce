package dev.onceguard.outbox.internal.scheduler;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.internal.Log;
import dev.onceguard.internal.concurrent.DaemonThreads;
import dev.onceguard.outbox.internal.table.OutboxTable;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Deletes the rows of effects that have run. Those that end during one statement share the next, so no worker waits for a commit. */
final class Sweeper {

    private static final int AT_ONCE = 200;

    private final OutboxTable table;
    private final BlockingQueue<String> done = new LinkedBlockingQueue<>(AT_ONCE);

    /** One sweep that has yet to begin covers every id that comes before it does. */
    private final ThreadPoolExecutor thread = new ThreadPoolExecutor(
            0,
            1,
            DaemonThreads.IDLE_MILLIS,
            TimeUnit.MILLISECONDS,
            new LinkedBlockingQueue<>(1),
            new DaemonThreads("onceguard-outbox-sweep"),
            new ThreadPoolExecutor.DiscardPolicy());

    Sweeper(OutboxTable table) {
        this.table = table;
    }

    void delete(String id) {
        while (!done.offer(id)) {
            sweep();
        }
        thread.execute(this::sweep);
    }

    synchronized void sweep() {
        List<String> ids = new ArrayList<>();
        try {
            if (done.drainTo(ids) > 0) {
                table.deleteAll(ids);
            }
        } catch (RuntimeException e) {
            Log.write(WARNING, ids.size() + " effect(s) will run again, since their end was not stored", e);
        }
    }
}
