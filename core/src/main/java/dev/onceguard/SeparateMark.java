package dev.onceguard;

import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A commit mark in a record of its own, for when another transaction holds the attempt's record and may yet take it away. No claim
 * reads it. It stops the next attempt's transaction at its commit instead.
 */
final class SeparateMark {

    private SeparateMark() {}

    static RecordId idBeside(RecordId id) {
        MessageDigest digest = Bytes.sha256();
        digest.update(Bytes.utf8("commit"));
        return RecordId.of(digest.digest(id.bytes()));
    }

    /** As {@link CommitMarks#mark}. */
    static Runnable write(Lease lease, String transaction, @Nullable IdempotencyStore joined) {
        Claim attempt = lease.call().claim();
        Ownership owner = Ownership.of(
                idBeside(attempt.id()),
                attempt.owner().token(),
                attempt.owner().lease(),
                attempt.owner().retention());
        byte[] token = ByteBuffer.allocate(Long.BYTES).putLong(owner.token()).array();
        IdempotencyStore store =
                joined != null ? joined : lease.call().surroundings().outsideTransactions();
        ClaimResult found = StoreCalls.call("The transaction was rolled back, and a retry is safe", () -> {
            ClaimResult result = store.claim(Claim.of(owner, attempt.scope(), attempt.key(), attempt.fingerprint()));
            if (result.kind() == ClaimResult.Kind.STARTED && !store.complete(owner, token)) {
                throw new IllegalStateException("The commit's mark was refused");
            }
            return result;
        });
        if (found.kind() == ClaimResult.Kind.STARTED) {
            return joined != null ? () -> {} : () -> store.remove(owner.id());
        }
        if (found.kind() == ClaimResult.Kind.IN_PROGRESS) {
            throw new OperationInProgressException(found.leaseLeft());
        }
        if (!Arrays.equals(found.result(), token)) {
            throw CommitMarks.refusal(attempt.id(), transaction);
        }
        return () -> {};
    }
}
