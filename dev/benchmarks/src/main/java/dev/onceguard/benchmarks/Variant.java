package dev.onceguard.benchmarks;

/**
 * One way to do some work.
 *
 * @param keysPerCall how many keys one call of {@code work} deals with
 * @param beside what runs on another thread while this variant is measured, until it is interrupted
 */
record Variant(String name, int keysPerCall, Work work, Runnable beside) {

    interface Work {
        /** No two calls in a JVM get the same number. It throws if the outcome is not the one that is to be measured. */
        void run(long number) throws Exception;
    }

    Variant(String name, Work work) {
        this(name, 1, work, () -> {});
    }

    Variant inBatchesOf(int keys) {
        return new Variant(name, keys, work, beside);
    }

    Variant with(Runnable background) {
        return new Variant(name, keysPerCall, work, background);
    }
}
