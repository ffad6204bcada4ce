package dev.onceguard.testkit.internal.node;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.logging.Filter;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The thread on which a node makes its one try, and what can be told from outside about why it does not come to its gate. */
public final class NodeThread {

    /** One of the two is set, unless the answer is null. */
    public record Result(@Nullable Object answer, @Nullable Throwable thrown) {}

    private static final String NAME = "crash-check-";
    private static final long TO_UNWIND = TimeUnit.SECONDS.toNanos(1);

    private static final long SPINNING = TimeUnit.MILLISECONDS.toNanos(15);
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    /** Held, since a logger that nobody holds forgets its filter. */
    private static final Logger GUARDS_LOG = Logger.getLogger("dev.onceguard");

    static {
        // The guard rightly warns of every fault that the check makes up, hundreds of times over.
        Filter earlier = GUARDS_LOG.getFilter();
        GUARDS_LOG.setFilter(line ->
                !Thread.currentThread().getName().startsWith(NAME) && (earlier == null || earlier.isLoggable(line)));
    }

    public final Gate gate;
    private final Runnable onChange;
    private final Thread thread;
    private volatile Gate.Work call = () -> "";
    private volatile @Nullable Result result;

    public NodeThread(String name, Runnable onChange, Consumer<String> onMisuse) {
        this.gate = new Gate(onChange, onMisuse);
        this.onChange = onChange;
        this.thread = new Thread(this::run, NAME + name);
        thread.setDaemon(true);
    }

    public void start(Gate.Work call) {
        this.call = call;
        thread.start();
    }

    private void run() {
        Result ending;
        try {
            ending = new Result(call.run(), null);
        } catch (Throwable e) {
            ending = new Result(null, e);
        }
        gate.close();
        result = ending;
        onChange.run();
    }

    /** Null until the call has ended. */
    public @Nullable Result result() {
        return result;
    }

    public boolean isInCall() {
        return gate.inCall() != null;
    }

    /** Waits for a dead node to leave the locks that it holds in this JVM. One that takes long is left behind, and can do nothing. */
    public void awaitUnwinding() throws InterruptedException {
        long began = System.nanoTime();
        while (result == null && !gate.hasGivenUpOnItsThread() && System.nanoTime() - began < TO_UNWIND) {
            thread.join(1);
        }
        if (result == null && !isInCall()) {
            thread.interrupt();
        }
    }

    /** Whether it waits for a monitor or a lock that the other's thread holds, in code that is not Onceguard's or a driver's. */
    @SuppressWarnings("deprecation") // Java 17 has no threadId().
    public boolean waitsForLockOf(NodeThread other) {
        ThreadInfo info = isInCall() ? null : THREADS.getThreadInfo(thread.getId());
        return info != null && info.getLockOwnerId() == other.thread.getId();
    }

    /** As the starter has a duplicate wait for a call in the same JVM, where another process would wait for its row. */
    public boolean queuesInOnceguard() {
        return !isInCall()
                && thread.getState() == Thread.State.TIMED_WAITING
                && frames().filter(frame -> !frame.getClassName().matches("(java|jdk)\\..*"))
                        .findFirst()
                        .filter(frame -> frame.getClassName().startsWith(Site.STARTER + "internal."))
                        .isPresent();
    }

    /** H2 does not wait for a key that another transaction has inserted. It fails and tries again, and lists no waiter. */
    @SuppressWarnings("deprecation") // Java 17 has no threadId().
    public boolean spinsInH2() {
        Thread calling = gate.inCall();
        return calling != null
                && THREADS.getThreadCpuTime(calling.getId()) - gate.cpuBeforeCall() > SPINNING
                && frames().anyMatch(frame -> frame.getClassName().equals("org.h2.message.DbException")
                        || (frame.getClassName().startsWith("org.h2.")
                                && frame.getMethodName().startsWith("rollbackTo")));
    }

    /** SQLite lists no waiter either, but the store pauses between its tries for the file's lock. */
    public boolean pausesForSqlite() {
        return frames().dropWhile(frame -> frame.getClassName().matches("(java|jdk)\\..*")
                        && frame.getMethodName().startsWith("park"))
                .findFirst()
                .filter(frame -> frame.getClassName().endsWith(".sqlite.WriteLock")
                        && frame.getMethodName().equals("pause"))
                .isPresent();
    }

    public boolean waitsForTask() {
        return !isInCall()
                && frames().anyMatch(
                                frame -> frame.getClassName().matches("java\\.util\\.concurrent\\.\\w*Future\\w*"));
    }

    public boolean waitsForConnection() {
        return frames().anyMatch(frame -> frame.getMethodName().equals("getConnection"));
    }

    /** With a space before it, or empty. */
    public String whereItWaits() {
        return frames().filter(frame -> !Site.isLibrary(frame.getClassName()))
                .filter(frame -> !Site.isOurs(frame.getClassName()) && frame.getLineNumber() > 0)
                .findFirst()
                .map(frame -> " (" + frame.getFileName() + ":" + frame.getLineNumber() + ")")
                .orElse("");
    }

    private Stream<StackTraceElement> frames() {
        Thread calling = gate.inCall();
        return Arrays.stream((calling != null ? calling : thread).getStackTrace());
    }
}
