package dev.onceguard.testkit;

import dev.onceguard.store.IdempotencyStore;
import java.time.Duration;

/**
 * The JUnit tests that every store has to pass. Extend it, and say how to make a store and how to let time pass.
 *
 * <p>It covers the rule, ownership, races, exact keys and values, the batch forms and the purge, and compares seeded
 * random histories with {@link dev.onceguard.store.Rule}. The store is called from up to eight threads at once. The
 * tests must not run in parallel if their stores share records or a clock.
 */
public abstract class IdempotencyStoreContract extends ModelContract {

    /** For subclasses. */
    protected IdempotencyStoreContract() {}

    /** Returns an empty store. Called before each test, ahead of the subclass's own {@code @BeforeEach} methods. */
    @Override
    protected abstract IdempotencyStore createStore() throws Exception;

    /**
     * Makes every record of the current store at least {@code span} older: advance a fake clock, sleep, or move all the
     * stored instants back. The store's clock may also run by itself.
     */
    @Override
    protected abstract void letTimePass(Duration span) throws Exception;

    /**
     * The length of the leases and retentions that a test waits out. The default, 200 ms, suits a store that has to
     * sleep. Where time passes at no cost, return an hour: the random histories then get far longer, and look at records
     * shortly before their deadlines as well as after.
     */
    @Override
    protected Duration tick() {
        return Duration.ofMillis(200);
    }

    /** Whether the store drops expired records by itself, so that what a purge counts is unknown. The default is false. */
    @Override
    protected boolean expiresByItself() {
        return false;
    }
}
