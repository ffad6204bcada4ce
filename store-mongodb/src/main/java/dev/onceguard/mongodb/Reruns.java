package dev.onceguard.mongodb;

import com.mongodb.client.ClientSession;
import dev.onceguard.store.Claim;
import dev.onceguard.store.RecordId;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/**
 * Stops {@code withTransaction} from running a failed operation for two minutes. It would if the callback catches the failure, since
 * the commit of an aborted transaction counts as transient. A retry that is meant looks the same, so a few pass, and the one after
 * a refusal does too.
 */
final class Reruns {

    private static final int MOST_FAILURES = 3;

    /** A key's failures in transactions that followed each other, up to this one. */
    private record Streak(RecordId id, long transaction, int failures) {

        boolean goesOn(ClientSession session, RecordId next) {
            return id.equals(next) && numberOf(session) == transaction + 1;
        }
    }

    private final Map<ClientSession, Streak> streaks = Collections.synchronizedMap(new WeakHashMap<>());

    void failed(ClientSession session, RecordId id) {
        Streak before = streaks.get(session);
        int failures = before != null && before.goesOn(session, id) ? before.failures() + 1 : 1;
        streaks.put(session, new Streak(id, numberOf(session), failures));
    }

    void refuseIfEndless(ClientSession session, List<Claim> claims) {
        Streak streak = streaks.get(session);
        if (streak != null
                && streak.failures() >= MOST_FAILURES
                && claims.stream().anyMatch(claim -> streak.goesOn(session, claim.id()))) {
            throw new IllegalStateException("The operation has failed in this session's last " + MOST_FAILURES
                    + " transactions. A failure aborts the transaction, so catch it outside withTransaction(), which"
                    + " otherwise runs its callback again.");
        }
    }

    private static long numberOf(ClientSession session) {
        return session.getServerSession().getTransactionNumber();
    }
}
