package dev.onceguard.store;

import static java.util.Objects.requireNonNull;

/** A request to own a key. */
public final class Claim {

    private final Ownership owner;
    private final byte[] scope;
    private final byte[] key;
    private final byte[] fingerprint;

    private Claim(Ownership owner, byte[] scope, byte[] key, byte[] fingerprint) {
        this.owner = requireNonNull(owner, "owner");
        this.scope = requireNonNull(scope, "scope");
        this.key = requireNonNull(key, "key");
        this.fingerprint = requireNonNull(fingerprint, "fingerprint");
    }

    /** Returns a claim with these parts. */
    public static Claim of(Ownership owner, byte[] scope, byte[] key, byte[] fingerprint) {
        return new Claim(owner, scope, key, fingerprint);
    }

    /** The record that is claimed. */
    public RecordId id() {
        return owner.id();
    }

    /** What the caller holds if the claim wins. */
    public Ownership owner() {
        return owner;
    }

    /** The scope's framed parts, at most 8,192 bytes. Kept for operators; identity is the id alone. */
    public byte[] scope() {
        return scope;
    }

    /** The key in UTF-8, at most 1,020 bytes. Kept for operators; identity is the id alone. */
    public byte[] key() {
        return key;
    }

    /** The payload's fingerprint, 32 bytes. */
    public byte[] fingerprint() {
        return fingerprint;
    }

    @Override
    public String toString() {
        return "Claim[" + id() + "]";
    }
}
