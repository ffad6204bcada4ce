package dev.onceguard.store;

import static java.util.Objects.requireNonNull;

/** One element of {@link IdempotencyStore#completeAll}. */
public final class Completion {

    private final Ownership owner;
    private final byte[] result;

    private Completion(Ownership owner, byte[] result) {
        this.owner = requireNonNull(owner, "owner");
        this.result = requireNonNull(result, "result");
    }

    /** Returns a request to store {@code result} under the owner's token. */
    public static Completion of(Ownership owner, byte[] result) {
        return new Completion(owner, result);
    }

    /** Who completes. */
    public Ownership owner() {
        return owner;
    }

    /** What to store. */
    public byte[] result() {
        return result;
    }

    @Override
    public String toString() {
        return "Completion[" + owner.id() + "]";
    }
}
