package dev.onceguard;

import static java.util.Objects.requireNonNull;

import dev.onceguard.store.Claim;
import java.security.MessageDigest;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** The right to run one attempt of an operation. The guard renews it until it ends. Thread-safe. */
public final class Reservation implements AutoCloseable {

    private static final int DOWNSTREAM_KEY_BYTES = 16;

    private final Lease lease;
    private volatile boolean insideRun;

    Reservation(Lease lease) {
        this.lease = lease;
    }

    /** Which attempt this is, counted from 1. Above 1, an earlier attempt may have left effects behind. */
    public int attempt() {
        return lease.attempt();
    }

    /**
     * Whether the store has said that the key is no longer this attempt's. A long operation can check it to stop early.
     * False proves nothing: the guard learns of a loss only when it next reaches the store.
     */
    public boolean lost() {
        return lease.isLost();
    }

    /**
     * Returns an idempotency key for a call to another service: 32 lower-case hex digits that are the same in every
     * attempt, and differ for every scope, key, payload and name.
     *
     * @param name tells this call from the operation's others, such as {@code "charge"}
     * @throws IllegalArgumentException if the name would not do as a {@linkplain IdempotencyKey#of key}
     */
    public String downstreamKey(String name) {
        Claim claim = lease.call().claim();
        MessageDigest digest = Bytes.sha256();
        digest.update(claim.id().bytes());
        digest.update(claim.fingerprint());
        digest.update(Bytes.utf8(Names.check("The name", name, IllegalArgumentException::new)));
        return HexFormat.of().formatHex(digest.digest(), 0, DOWNSTREAM_KEY_BYTES);
    }

    /**
     * Fails the attempt, unless it is known to be finished.
     *
     * @throws IllegalStateException inside {@code run}, which ends its reservation by itself
     * @throws StoreUnavailableException if the store failed. The key is then free once its lease is over.
     */
    @Override
    public void close() {
        requireOutsideRun();
        lease.fail();
    }

    @Override
    public String toString() {
        return "Reservation[" + lease + "]";
    }

    <T extends @Nullable Object> boolean complete(ResultCodec<T> codec, T value) {
        requireNonNull(codec, "codec");
        requireOutsideRun();
        return lease.complete(encode(codec, value));
    }

    void enterRun() {
        insideRun = true;
    }

    <T extends @Nullable Object> Run<T> completeRun(ResultCodec<T> codec, T value) {
        return Run.executed(value, lease.complete(encode(codec, value)));
    }

    /** The operation's exception is what the caller must see, so a store's failure only rides along. */
    void failRun(Throwable thrown) {
        try {
            lease.fail();
        } catch (StoreUnavailableException e) {
            thrown.addSuppressed(e);
        }
    }

    private <T extends @Nullable Object> byte[] encode(ResultCodec<T> codec, T value) {
        return Results.encode(codec, value, lease.call().settings().maxResultBytes());
    }

    private void requireOutsideRun() {
        if (insideRun) {
            throw new IllegalStateException("run() ends its reservation by itself: return a value to complete it, or"
                    + " throw to fail it. Use begin() to end a reservation by hand.");
        }
    }
}
