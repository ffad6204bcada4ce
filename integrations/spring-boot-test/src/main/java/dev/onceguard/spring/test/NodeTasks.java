package dev.onceguard.spring.test;

import dev.onceguard.testkit.internal.handle.Handles;
import dev.onceguard.testkit.internal.node.Gate;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * The work that one node has handed to executors. A task starts as late as it can: in its turn, once the node's other threads wait
 * for something. So the points come in the same order in every run, and work that nobody waits for is never done in time by luck.
 */
final class NodeTasks {

    private static final long POLL = TimeUnit.MILLISECONDS.toNanos(2);
    private static final Map<Handles, NodeTasks> BY_NODE = Collections.synchronizedMap(new WeakHashMap<>());

    private final List<Thread> threads = new CopyOnWriteArrayList<>();
    private final List<Object> queue = new CopyOnWriteArrayList<>();
    private final AtomicInteger unfinished = new AtomicInteger();

    private NodeTasks(Thread first) {
        threads.add(first);
    }

    /** Returns the task as it is, unless the calling thread is a node's. */
    static Runnable adopt(Runnable task) {
        Handles node = Handles.ofThisThread();
        if (node == null || Gate.isInside()) {
            return task;
        }
        NodeTasks tasks = BY_NODE.computeIfAbsent(node, unused -> new NodeTasks(Thread.currentThread()));
        Object ticket = new Object();
        tasks.unfinished.incrementAndGet();
        tasks.queue.add(ticket);
        // Processes share no pool, and a halted task would keep the other nodes' tasks from the pool's thread.
        return () -> {
            Thread own = new Thread(() -> tasks.run(node, ticket, task), "crash-check-task");
            own.setDaemon(true);
            own.start();
        };
    }

    /** For a try that has failed before it could wait for its tasks. Its process lives on, and so do they. */
    static void finish(Handles node) {
        NodeTasks tasks = BY_NODE.get(node);
        while (tasks != null && !tasks.isIdle() && !Thread.currentThread().isInterrupted()) {
            LockSupport.parkNanos(POLL);
        }
    }

    private boolean isIdle() {
        return unfinished.get() == 0;
    }

    private void run(Handles node, Object ticket, Runnable task) {
        // A thread that has just been woken may still look as if it waited, so it has to be seen twice.
        for (int seen = 0; seen < 2 && !Thread.currentThread().isInterrupted(); ) {
            LockSupport.parkNanos(POLL);
            seen = queue.indexOf(ticket) == 0 && threads.stream().allMatch(NodeTasks::rests) ? seen + 1 : 0;
        }
        threads.add(Thread.currentThread());
        queue.remove(ticket);
        Runnable leave = node.enter();
        try {
            task.run();
        } catch (Error e) {
            // The executor would print a crash that the check made up.
            if (e.getClass().getEnclosingClass() != Gate.class) {
                throw e;
            }
        } finally {
            leave.run();
            threads.remove(Thread.currentThread());
            unfinished.decrementAndGet();
        }
    }

    private static boolean rests(Thread thread) {
        return thread.getState() != Thread.State.RUNNABLE
                && thread.getState() != Thread.State.BLOCKED
                && Stream.of(thread.getStackTrace())
                        .noneMatch(frame -> frame.getClassName().equals(Gate.class.getName()));
    }
}
