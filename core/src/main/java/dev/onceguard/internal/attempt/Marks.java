package dev.onceguard.internal.attempt;

import static java.util.stream.Collectors.toSet;

import dev.onceguard.internal.OwnersWork;
import dev.onceguard.internal.format.Bytes;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Writes the mark of a transaction that is about to commit inside an attempt. */
public final class Marks {

    static final String ROLLED_BACK = "The transaction was rolled back, and a retry is safe";

    private Marks() {}

    /** Returns what takes the mark back. {@code joined} is null for a transaction that the store cannot join. */
    public static Runnable write(Hold hold, String step, String transaction, @Nullable IdempotencyStore joined) {
        Steps steps = hold.steps();
        if (!needsMark(hold)) {
            return () -> {};
        }
        if (hold.attempt() instanceof HandedOver) {
            return writeBeside(List.of(hold), "", transaction, joined);
        }
        if (steps.isLockedByOpenTransaction()) {
            return writeBeside(List.of(hold), step, transaction, joined);
        }
        refuseIfMarkedBeside(hold, step, transaction, joined != null ? joined : hold.store());
        if (joined != null) {
            var unused = steps.mark(joined, step, transaction);
            return () -> {};
        }
        return steps.mark(hold.store(), step, transaction) ? () -> steps.unmark(step) : () -> {};
    }

    /** Like {@link #write}, for records that are themselves in a transaction. */
    public static Runnable writeForJoined(List<Hold> holds, String transaction, @Nullable IdempotencyStore joined) {
        List<Hold> running = holds.stream().filter(Marks::needsMark).toList();
        return running.isEmpty() ? () -> {} : writeBeside(running, "", transaction, joined);
    }

    private static boolean needsMark(Hold hold) {
        if (hold.attempt() == Attempt.Ended.FAILED) {
            throw new IllegalStateException(
                    "The transaction was rolled back, because a guarded operation in it failed and may run again");
        }
        return !hold.hasEnded() && !hold.steps().isLockedByCurrentTransaction();
    }

    /** Which kind of mark a commit gets depends on who holds the record just then, so another attempt's may be of another kind. */
    private static void refuseIfMarkedBeside(Hold hold, String name, String transaction, IdempotencyStore store) {
        if (isMarkedBeside(hold, "", store)
                || (!name.isEmpty() && hold.number() > 1 && isMarkedBeside(hold, name, store))) {
            throw Obstacle.committedBefore(hold.claim().id(), transaction);
        }
    }

    private static boolean isMarkedBeside(Hold hold, String name, IdempotencyStore store) {
        RecordId id = idBeside(hold.claim().id(), name);
        return StoreCalls.call(ROLLED_BACK, () -> OwnersWork.get(() -> store.find(id)))
                .filter(mark -> mark.state() == RecordState.COMPLETED
                        && mark.token() != hold.owner().token())
                .isPresent();
    }

    public static RecordId idBeside(RecordId id, String name) {
        MessageDigest digest = Bytes.sha256();
        digest.update(Bytes.utf8("commit" + name));
        return RecordId.of(digest.digest(id.bytes()));
    }

    /**
     * In a record of its own, which no claim reads. It stops the next attempt's transaction of that name at its commit instead.
     * Only the mark with no name can be found again, to be forgotten. The others count from the second attempt on.
     */
    public static Runnable writeBeside(
            List<Hold> holds, String name, String transaction, @Nullable IdempotencyStore joined) {
        // A rollback takes a joined record's count of attempts with it.
        boolean named = !name.isEmpty() && !holds.get(0).store().joinsTransaction();
        IdempotencyStore store =
                joined != null ? joined : holds.get(0).transaction().storeOutside();
        if (!name.isEmpty()) {
            holds.forEach(hold -> refuseIfMarkedBeside(hold, name, transaction, store));
        }
        List<Claim> claims = holds.stream()
                .map(hold -> claimBeside(hold.claim(), named ? name : ""))
                .toList();
        List<ClaimResult> found = StoreCalls.call(
                ROLLED_BACK,
                () -> OwnersWork.get(
                        () -> claims.size() == 1 ? List.of(store.claim(claims.get(0))) : store.claimAll(claims)));
        List<Ownership> started = new ArrayList<>();
        Obstacle refusal = null;
        for (int i = 0; i < holds.size(); i++) {
            Hold hold = holds.get(i);
            ClaimResult.Kind kind = found.get(i).kind();
            if (kind == ClaimResult.Kind.STARTED) {
                started.add(claims.get(i).owner());
            } else if (!(named && hold.number() == 1)
                    && !Arrays.equals(found.get(i).result(), tokenOf(hold.owner()))) {
                refusal = kind == ClaimResult.Kind.REPLAY || kind == ClaimResult.Kind.MISMATCH
                        ? Obstacle.committedBefore(hold.claim().id(), transaction)
                        : contested();
            }
        }
        if (refusal == null) {
            refusal = complete(store, started);
        }
        if (refusal == null) {
            return relyOn(holds, claims, started, joined == null ? store : null);
        }
        try {
            if (joined == null && !started.isEmpty()) {
                // A record that is in progress cannot be removed.
                var unused = store.failAll(started);
                started.forEach(owner -> remove(store, owner.id()));
            }
        } catch (RuntimeException also) {
            refusal.addSuppressed(also);
        }
        throw refusal;
    }

    /** Returns what takes the marks back. {@code outside} is null for those that fall with their transaction. */
    private static Runnable relyOn(
            List<Hold> holds, List<Claim> marks, List<Ownership> started, @Nullable IdempotencyStore outside) {
        Set<RecordId> written =
                outside == null ? Set.of() : started.stream().map(Ownership::id).collect(toSet());
        List<Runnable> takeBack = new ArrayList<>();
        for (int i = 0; i < holds.size(); i++) {
            Steps steps = holds.get(i).steps();
            RecordId id = marks.get(i).id();
            if (steps.relyOnMarkBeside(id, written.contains(id)) && outside != null) {
                takeBack.add(() -> steps.releaseMarkBeside(id, () -> remove(outside, id)));
            }
        }
        return () -> takeBack.forEach(Runnable::run);
    }

    private static void remove(IdempotencyStore store, RecordId id) {
        var unused = OwnersWork.get(() -> store.remove(id));
    }

    private static Claim claimBeside(Claim own, String name) {
        Ownership owner = Ownership.of(
                idBeside(own.id(), name),
                own.owner().token(),
                own.owner().lease(),
                own.owner().retention());
        return Claim.of(owner, own.scope(), own.key(), own.fingerprint());
    }

    /** Returns what kept it from completing them all, or null. It drops those that another attempt has taken from the list. */
    private static @Nullable Obstacle complete(IdempotencyStore store, List<Ownership> owners) {
        List<Completion> all = owners.stream()
                .map(owner -> Completion.of(owner, tokenOf(owner)))
                .toList();
        try {
            List<Boolean> completed = StoreCalls.call(ROLLED_BACK, () -> switch (all.size()) {
                case 0 -> List.<Boolean>of();
                case 1 -> List.of(store.complete(owners.get(0), tokenOf(owners.get(0))));
                default -> store.completeAll(all);
            });
            Iterator<Boolean> each = completed.iterator();
            return owners.removeIf(owner -> !each.next()) ? contested() : null;
        } catch (Obstacle e) {
            return e;
        }
    }

    private static byte[] tokenOf(Ownership owner) {
        return ByteBuffer.allocate(Long.BYTES).putLong(owner.token()).array();
    }

    private static Obstacle contested() {
        return new Obstacle(Obstacle.Reason.NOT_NOW, ROLLED_BACK + ". Another attempt is marking its own.", null);
    }
}
