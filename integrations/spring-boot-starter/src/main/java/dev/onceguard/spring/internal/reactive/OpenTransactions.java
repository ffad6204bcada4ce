package dev.onceguard.spring.internal.reactive;

import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;

/**
 * The transactions of one subscriber, suspended ones too. A cancellation rolls those back without their callbacks, so only their
 * manager hears of it.
 */
final class OpenTransactions {

    private static final class Open {
        final Object transaction;
        volatile @Nullable ReactiveParticipation participation;

        Open(Object transaction) {
            this.transaction = transaction;
        }
    }

    private final Deque<Open> latestFirst = new ConcurrentLinkedDeque<>();

    private OpenTransactions() {}

    static OpenTransactions of(TransactionSynchronizationManager subscriber) {
        if (subscriber.getResource(OpenTransactions.class) instanceof OpenTransactions known) {
            return known;
        }
        OpenTransactions open = new OpenTransactions();
        subscriber.bindResource(OpenTransactions.class, open);
        return open;
    }

    void begun(Object transaction) {
        latestFirst.push(new Open(transaction));
    }

    void joinLatest(ReactiveParticipation participation) {
        Optional.ofNullable(latestFirst.peek()).ifPresent(open -> open.participation = participation);
    }

    Optional<ReactiveParticipation> ends(Object transaction) {
        Optional<Open> ending = latestFirst.stream()
                .filter(open -> open.transaction.equals(transaction))
                .findFirst();
        ending.ifPresent(latestFirst::remove);
        return ending.map(open -> open.participation);
    }
}
