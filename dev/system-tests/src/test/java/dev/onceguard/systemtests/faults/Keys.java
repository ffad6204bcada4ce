package dev.onceguard.systemtests.faults;

import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Random;
import java.util.Set;

/** Which key a worker calls next. All workers follow the same moving window, so they compete for each key. */
final class Keys {

    private static final int PER_SECOND = 100;
    private static final int WINDOW = 2 * PER_SECOND;

    /** Beyond the reach of the window. */
    private static final int FIRST_OF_BURSTS = 100_000_000;

    private final long origin;
    private final int stride;
    private final Set<Integer> refused = new LinkedHashSet<>();

    /** The window starts to move at {@code origin}. Without transactions, it has only the keys of lease mode. */
    Keys(long origin, boolean transactions) {
        this.origin = origin;
        this.stride = transactions ? 1 : Mode.values().length;
    }

    synchronized int next(Random random) {
        if (!refused.isEmpty() && random.nextInt(3) == 0) {
            Iterator<Integer> oldest = refused.iterator();
            int key = oldest.next();
            oldest.remove();
            return key;
        }
        int newest = (int) ((System.nanoTime() - origin) * PER_SECOND / 1_000_000_000);
        // One call in ten goes back to any key, to see whether its answer has lasted.
        return stride * Math.max(0, newest - random.nextInt(random.nextInt(10) == 0 ? newest + 1 : WINDOW));
    }

    int ofBurst(int number) {
        return stride * (FIRST_OF_BURSTS + number);
    }

    /** So every running operation has rivals, who take its key as soon as its lease lapses. */
    synchronized void retryLater(int key) {
        refused.add(key);
    }
}
