package dev.onceguard.examples;

import java.io.IOException;

/** A payment provider that takes cards. */
interface Provider {

    String DECLINED = "declined";

    /** Returns the receipt or {@link #DECLINED}, which are both final. It throws when the outcome is not known. */
    String charge(String idempotencyKey, String card, long cents) throws IOException;
}
