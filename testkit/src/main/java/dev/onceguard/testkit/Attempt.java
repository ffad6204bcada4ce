package dev.onceguard.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.store.Claim;
import dev.onceguard.store.Completion;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import java.nio.ByteBuffer;
import java.time.Duration;

/** One caller's try at a key, from which the port's parameters are made. */
record Attempt(RecordId id, int payload, long token, Duration lease, Duration retention) {

    Attempt withId(RecordId other) {
        return new Attempt(other, payload, token, lease, retention);
    }

    Attempt withToken(long other) {
        return new Attempt(id, payload, other, lease, retention);
    }

    Attempt withLease(Duration other) {
        return new Attempt(id, payload, token, other, retention);
    }

    Attempt withRetention(Duration other) {
        return new Attempt(id, payload, token, lease, other);
    }

    Attempt withOtherPayload() {
        return new Attempt(id, payload + 1, token, lease, retention);
    }

    Ownership owner() {
        return Ownership.of(id, token, lease, retention);
    }

    /** Fingerprints differ only in their last bytes, so a store has to compare them to the end. */
    Claim claim() {
        byte[] fingerprint = ByteBuffer.allocate(32).putInt(28, payload).array();
        byte[] scope = ByteBuffer.allocate(12)
                .putInt(8)
                .put("contract".getBytes(UTF_8))
                .array();
        return Claim.of(owner(), scope, id.toString().getBytes(UTF_8), fingerprint);
    }

    /** A result that tells this attempt from the others. */
    byte[] result() {
        return ByteBuffer.allocate(Long.BYTES).putLong(token).array();
    }

    Completion completion() {
        return Completion.of(owner(), result());
    }
}
