package dev.onceguard.outbox.internal.scheduler;

import static java.lang.System.Logger.Level.DEBUG;
import static java.util.Objects.requireNonNull;

import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.SchedulerBuilder;
import com.github.kagkarlsson.scheduler.SchedulerName;
import com.github.kagkarlsson.scheduler.Waiter;
import com.github.kagkarlsson.scheduler.task.Execution;
import com.github.kagkarlsson.scheduler.task.Task;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import dev.onceguard.internal.Log;
import dev.onceguard.internal.concurrent.DaemonThreads;
import dev.onceguard.outbox.internal.table.Entry;
import dev.onceguard.outbox.internal.table.Envelope;
import dev.onceguard.outbox.internal.table.OutboxDatabase;
import dev.onceguard.outbox.internal.table.OutboxTable;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs db-scheduler, and gives each due entry to the handler of its name. */
public final class Dispatcher {

    /** db-scheduler takes a row for dead after four heartbeats at the least, and looks for such rows every second one. */
    private static final int MISSED_HEARTBEATS = 4;

    private static final Duration WAIT_AT_CLOSE = Duration.ofSeconds(10);

    private final OutboxDatabase database;
    private final OutboxTable table;
    private final Duration takeover;
    private final Consumer<Entry> whenDead;
    private final Map<String, Consumer<Entry>> handlers = new ConcurrentHashMap<>();
    private volatile ThreadPoolExecutor workers;
    private final Pace pace;
    private final Sweeper sweeper;
    private @Nullable Scheduler scheduler;

    public Dispatcher(
            OutboxDatabase database, OutboxTable table, int threads, Duration takeover, Consumer<Entry> whenDead) {
        this.database = database;
        this.table = table;
        this.takeover = takeover;
        this.whenDead = whenDead;
        this.sweeper = new Sweeper(table);
        ThreadFactory daemons = new DaemonThreads("onceguard-outbox");
        BlockingQueue<Runnable> queue = new LinkedBlockingQueue<>();
        this.workers = new ThreadPoolExecutor(threads, threads, 0, TimeUnit.SECONDS, queue, task -> {
            Thread thread = daemons.newThread(task);
            // db-scheduler throws if a row changes while it picks it. The next poll sees what became of the row.
            thread.setUncaughtExceptionHandler((dead, e) -> Log.write(DEBUG, "The outbox did not pick an entry", e));
            return thread;
        });
        this.pace = new Pace(() -> !queue.isEmpty());
    }

    /** The handler ends or moves the entry itself. */
    public void handle(String name, Consumer<Entry> handler) {
        if (handlers.putIfAbsent(name, handler) != null) {
            throw new IllegalArgumentException("This outbox has a handler named " + name + " already. Declare each"
                    + " effect and resumable once, and keep what that returns.");
        }
        pace.committed();
    }

    public void pollAtLeastEvery(Duration pause) {
        pace.atLeastEvery(pause);
    }

    public void expectCommitOf(String name, String id) {
        if (handlers.containsKey(name)) {
            pace.added(id);
        }
    }

    public void done(Entry entry) {
        sweeper.delete(entry.id());
    }

    public void wakeUp() {
        pace.committed();
    }

    /** Runs work that holds no row, and so needs no heartbeat. Once the outbox is closing, it does not. */
    public void execute(Runnable work) {
        try {
            workers.execute(work);
        } catch (RejectedExecutionException closing) {
            Log.write(DEBUG, "The outbox is closing, and leaves a request to other nodes");
        }
    }

    public synchronized void start() {
        if (workers.isShutdown()) {
            throw new IllegalStateException("The outbox is closed. Create another.");
        }
        if (scheduler != null) {
            return;
        }
        database.check();
        DatabaseClock clock = new DatabaseClock(table);
        pace.beforeWaiting(clock::keepInStep);
        Columns columns = new Columns(handlers.keySet());
        SchedulerBuilder builder = new SchedulerBuilder(TimedSource.of(database), List.of(task())) {
            @Override
            protected Waiter buildWaiter() {
                return pace;
            }
        };
        scheduler = builder.tableName(database.table())
                .jdbcCustomization(columns)
                .serializer(columns)
                .clock(clock)
                // The default looks up the host's name, which can take seconds.
                .schedulerName(
                        new SchedulerName.Fixed("pid " + ProcessHandle.current().pid()))
                .threads(workers.getCorePoolSize())
                .executorService(workers)
                .dueExecutor(Executors.newSingleThreadExecutor(new DaemonThreads("onceguard-outbox-poll")))
                .housekeeperExecutor(Executors.newScheduledThreadPool(2, new DaemonThreads("onceguard-outbox-watch")))
                .heartbeatInterval(takeover.dividedBy(MISSED_HEARTBEATS + 2))
                .missedHeartbeatsLimit(MISSED_HEARTBEATS)
                .deleteUnresolvedAfter(ChronoUnit.MILLENNIA.getDuration())
                .shutdownMaxWait(WAIT_AT_CLOSE)
                .build();
        scheduler.start();
    }

    /** db-scheduler ends its workers as it stops, so the next start needs others. */
    public synchronized void stop() {
        if (scheduler != null) {
            close();
            workers = new ThreadPoolExecutor(
                    workers.getCorePoolSize(),
                    workers.getCorePoolSize(),
                    0,
                    TimeUnit.SECONDS,
                    workers.getQueue(),
                    workers.getThreadFactory());
        }
    }

    public synchronized void close() {
        if (scheduler != null) {
            scheduler.stop();
            scheduler = null;
        }
        workers.shutdown();
        sweeper.sweep();
    }

    private Task<Envelope> task() {
        return Tasks.custom(OutboxTable.TASK, Envelope.class)
                .onDeadExecution((dead, operations) -> whenDead.accept(entryOf(dead.getExecution())))
                .execute((instance, context) -> {
                    Entry entry = entryOf(context.getExecution());
                    pace.picked(entry.id());
                    requireNonNull(handlers.get(entry.envelope().name)).accept(entry);
                    return (complete, operations) -> {};
                });
    }

    private static Entry entryOf(Execution row) {
        return new Entry(row.getId(), row.version, row.consecutiveFailures, (Envelope) row.taskInstance.getData());
    }
}
