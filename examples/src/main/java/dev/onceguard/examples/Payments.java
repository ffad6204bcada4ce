package dev.onceguard.examples;

/** A payment provider, which takes an idempotency key of its own. */
interface Payments {

    /** Returns the receipt. */
    String charge(String idempotencyKey, String amount);
}
