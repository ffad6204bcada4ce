package dev.onceguard.mongodb;

import com.mongodb.MongoBulkWriteException;
import com.mongodb.MongoException;
import com.mongodb.MongoOperationTimeoutException;
import com.mongodb.MongoServerException;
import com.mongodb.client.ClientSession;
import dev.onceguard.internal.concurrent.BackOff;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Removal;
import dev.onceguard.store.ResultTooLargeException;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The store inside a transaction of the caller's, which it never commits.
 *
 * <p>MongoDB has no savepoints, so a failure or a refusal takes the whole transaction. The server is made to abort it, and the
 * session is left open: after {@code abortTransaction()} a caller's further writes would commit one by one, and {@code
 * withTransaction} would return as if it had committed.
 */
final class JoinedStore implements IdempotencyStore {

    /** Who runs the transaction again after a transient error. */
    enum Retries {
        BY_DRIVER,
        NONE
    }

    private static final int WRITE_CONFLICT = 112;
    private static final int NO_SUCH_TRANSACTION = 251;

    /** Older drivers retry at once, and would spin for as long as the first call runs. */
    private static final BackOff BEFORE_RETRY = new BackOff(Duration.ofMillis(20), Duration.ofMillis(20));

    /** The rival's lease cannot be seen before it commits. */
    private static final ClaimResult BUSY = ClaimResult.inProgress(Duration.ofSeconds(1));

    private final Commands outside;
    private final Commands inside;
    private final Records records;
    private final ClientSession session;
    private final Retries retries;
    private final Reruns reruns;

    /** A conflict has aborted the transaction, so a caller that polls can get no other answer in it. */
    private boolean lostRace;

    JoinedStore(Commands outside, Expiries expiries, Reruns reruns, ClientSession session, Retries retries) {
        if (!session.hasActiveTransaction()) {
            throw new IllegalArgumentException(
                    "The session has no transaction to join. Call joining() inside withTransaction(), or after startTransaction().");
        }
        this.outside = outside;
        this.inside = outside.in(session);
        this.records = new Records(inside, expiries);
        this.session = session;
        this.retries = retries;
        this.reruns = reruns;
    }

    @Override
    public boolean joinsTransaction() {
        return true;
    }

    @Override
    public ClaimResult claim(Claim claim) {
        return claimAll(List.of(claim)).get(0);
    }

    @Override
    public List<ClaimResult> claimAll(List<Claim> claims) {
        // This aborts nothing, or a callback that catches the refusal too would be run again.
        reruns.refuseIfEndless(session, claims);
        return orAbort(() -> lostRace ? Collections.nCopies(claims.size(), BUSY) : race(claims), answers -> true);
    }

    private List<ClaimResult> race(List<Claim> claims) {
        List<ClaimResult> answers;
        try {
            answers = records.claim(claims);
        } catch (MongoException e) {
            if (e.getCode() != WRITE_CONFLICT) {
                throw e;
            }
            if (retries == Retries.BY_DRIVER) {
                LockSupport.parkNanos(BEFORE_RETRY.afterTries(1));
                throw e;
            }
            lostRace = true;
            return Collections.nCopies(claims.size(), BUSY);
        }
        if (answers.stream().anyMatch(answer -> answer.kind() != ClaimResult.Kind.STARTED)) {
            // A transaction sees writes that no majority has yet, and its own commit may not wait for one.
            outside.awaitMajority();
        }
        return answers;
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        return completeAll(List.of(Completion.of(owner, result))).get(0);
    }

    @Override
    public List<Boolean> completeAll(List<Completion> completions) {
        return orAbort(() -> records.complete(completions), answers -> !answers.contains(false));
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        return orAbort(() -> records.renew(owner, steps), held -> held);
    }

    @Override
    public boolean fail(Ownership owner) {
        return failAll(List.of(owner)).get(0);
    }

    /** The claims go with the transaction, which frees their keys. */
    @Override
    public List<Boolean> failAll(List<Ownership> owners) {
        if (abort() && !owners.isEmpty()) {
            reruns.failed(session, owners.get(0).id());
        }
        return Collections.nCopies(owners.size(), true);
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return orAbort(() -> records.find(id), found -> true);
    }

    @Override
    public Removal remove(RecordId id) {
        return orAbort(() -> records.remove(id), removal -> true);
    }

    /** Purging is for the store that has joined nothing. */
    @Override
    public int purgeExpired(int limit) {
        return 0;
    }

    private <T> T orAbort(Supplier<T> call, Predicate<T> accepted) {
        T answer;
        try {
            answer = call.get();
        } catch (ResultTooLargeException nothingSent) {
            throw nothingSent;
        } catch (RuntimeException e) {
            if (!abort() && isUnanswered(e)) {
                // The abort may have overtaken the command that begins the transaction.
                disown();
            }
            throw retries == Retries.BY_DRIVER && isRetriedByDriver(e) ? new RetryTransactionException(e) : e;
        }
        if (!accepted.test(answer)) {
            abort();
        }
        return answer;
    }

    private static boolean isUnanswered(RuntimeException e) {
        return e instanceof MongoException && !(e instanceof MongoServerException);
    }

    /** A timeout has the label too, but ends {@code withTransaction}. */
    private static boolean isRetriedByDriver(RuntimeException e) {
        return e instanceof MongoException failure
                && failure.hasErrorLabel(MongoException.TRANSIENT_TRANSACTION_ERROR_LABEL)
                && !(failure instanceof MongoOperationTimeoutException);
    }

    /** Returns whether the transaction was sound until now. One that a conflict has aborted is worth running again. */
    private boolean abort() {
        if (!session.hasActiveTransaction()) {
            return false;
        }
        try {
            inside.provokeAbort();
        } catch (MongoBulkWriteException provoked) {
            return true;
        } catch (RuntimeException e) {
            if (!(e instanceof MongoException failure && failure.getCode() == NO_SUCH_TRANSACTION)) {
                // The server was not reached.
                disown();
            }
        }
        return false;
    }

    /** A commit now names a transaction that the server does not know. */
    private void disown() {
        session.getServerSession().advanceTransactionNumber();
        session.getServerSession().markDirty();
    }
}
