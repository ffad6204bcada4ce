package dev.onceguard.lettuce.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.onceguard.redis.internal.client.Deadline;
import io.lettuce.core.RedisCommandInterruptedException;
import io.lettuce.core.RedisException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The latest map of a cluster's slots. One thread at a time reads a new one, and callers wait for it until their deadlines. */
final class Topology {

    private final Supplier<SlotMap> read;
    private volatile @Nullable SlotMap known;
    private volatile boolean stale;
    private @Nullable FutureTask<SlotMap> reading;

    Topology(Supplier<SlotMap> read) {
        this.read = read;
    }

    void markStale() {
        stale = true;
    }

    /** Waits only if there is no map yet. */
    SlotMap any(Deadline deadline) {
        SlotMap slots = known;
        return slots != null ? slots : fresh(deadline);
    }

    /** Replaces a stale map if it can. An old one will do: a call that reaches the wrong node is redirected. */
    SlotMap best(Deadline deadline) {
        SlotMap slots = known;
        if (slots != null && !stale) {
            return slots;
        }
        try {
            return fresh(deadline);
        } catch (RedisException e) {
            if (slots == null || e instanceof RedisCommandInterruptedException) {
                throw e;
            }
            return slots;
        }
    }

    SlotMap fresh(Deadline deadline) {
        try {
            return startReading().get(deadline.nanosLeft(), NANOSECONDS);
        } catch (ExecutionException e) {
            throw new RedisException("Could not find the cluster's slots: " + e.getCause(), e.getCause());
        } catch (InterruptedException e) {
            throw LettuceClient.interrupted(e);
        } catch (TimeoutException e) {
            throw new RedisException(deadline.missed("the cluster's slots"));
        }
    }

    private synchronized FutureTask<SlotMap> startReading() {
        if (reading == null || reading.isDone()) {
            FutureTask<SlotMap> task = new FutureTask<>(() -> {
                SlotMap slots = read.get();
                known = slots;
                stale = false;
                return slots;
            });
            LettuceClient.THREADS.newThread(task).start();
            reading = task;
        }
        return reading;
    }
}
