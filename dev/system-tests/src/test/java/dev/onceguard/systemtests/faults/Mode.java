package dev.onceguard.systemtests.faults;

/** How a key is guarded. */
enum Mode {
    LEASE,
    JOINED,
    COMPLETE_IN;

    static Mode of(int key) {
        return values()[key % values().length];
    }
}
