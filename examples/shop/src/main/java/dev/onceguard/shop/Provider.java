package dev.onceguard.shop;

/** A payment provider. Like a real one, it charges once for each key. */
interface Provider {

    /** Returns the id of the charge. */
    String charge(String idempotencyKey, long cents);
}
