package dev.onceguard.spring.internal.reactive;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.transaction.NoTransactionException;
import org.springframework.transaction.reactive.TransactionSynchronization;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;
import reactor.core.publisher.Mono;

/**
 * The guard's part in one reactive transaction. No store can share its commit, so a mark goes just before that, and the results
 * just after. Spring suspends and drops it with the transaction.
 */
final class ReactiveParticipation implements TransactionSynchronization, Ordered {

    /** Stands in for a commit that would have kept the writes of a failed call. */
    @SuppressWarnings("serial") // Its cause need not be serializable.
    static final class CommitForbidden extends IllegalStateException {
        CommitForbidden(Throwable failure) {
            super(
                    "The transaction was rolled back, because a guarded operation in it failed and may run again",
                    failure);
        }
    }

    /** Writes a mark, and returns what takes it back. Both block. */
    interface Mark extends Supplier<Runnable> {}

    private record Counts(int members, int marks, @Nullable Throwable failure) {}

    final @Nullable String name;
    private final List<Member> members = new CopyOnWriteArrayList<>();
    private final List<Mark> marks = new CopyOnWriteArrayList<>();
    private final List<Runnable> written = new CopyOnWriteArrayList<>();
    private final Map<Object, Counts> savepoints = new ConcurrentHashMap<>();
    private volatile @Nullable Throwable failure;
    private volatile boolean suspended;
    private volatile boolean hasOwnRecord;
    private volatile boolean inDoubt;

    private ReactiveParticipation(@Nullable String name) {
        this.name = name;
    }

    /** Empty outside a transaction, and in a read-only one, which has no writes to lose. */
    static Mono<ReactiveParticipation> current() {
        return active().map(ReactiveParticipation::of);
    }

    static Mono<TransactionSynchronizationManager> active() {
        return TransactionSynchronizationManager.forCurrentTransaction()
                .onErrorComplete(NoTransactionException.class)
                .filter(transaction -> transaction.isSynchronizationActive()
                        && transaction.isActualTransactionActive()
                        && !transaction.isCurrentTransactionReadOnly());
    }

    static ReactiveParticipation of(TransactionSynchronizationManager transaction) {
        // The manager is a view that is made for each use, and two calls may join at once.
        synchronized (ReactiveParticipation.class) {
            return ifAny(transaction).orElseGet(() -> {
                var participation = new ReactiveParticipation(transaction.getCurrentTransactionName());
                transaction.registerSynchronization(participation);
                OpenTransactions.of(transaction).joinLatest(participation);
                return participation;
            });
        }
    }

    static Optional<ReactiveParticipation> ifAny(TransactionSynchronizationManager transaction) {
        return transaction.getSynchronizations().stream()
                .filter(ReactiveParticipation.class::isInstance)
                .map(ReactiveParticipation.class::cast)
                .findFirst();
    }

    void join(Member member) {
        members.add(member);
    }

    /** The latest call with this identity, unless its subscriber is still waiting for it. */
    Optional<Member> earlier(Object identity) {
        return members.stream()
                .filter(member ->
                        member.identity.equals(identity) && (member.hasSucceeded() || member.execution.isAbandoned()))
                .reduce((first, second) -> second);
    }

    void beforeItCommits(Mark mark) {
        marks.add(mark);
    }

    void forbidCommit(Throwable cause) {
        failure = cause;
    }

    /** Says that it is a guarded method's own, which that method's record keeps from repeating. */
    void coveredByOwnRecord() {
        hasOwnRecord = true;
    }

    boolean hasOwnRecord() {
        return hasOwnRecord;
    }

    /** Says that the commit failed without an answer from the database, whatever Spring goes on to report. */
    void mayHaveCommitted() {
        inDoubt = true;
    }

    boolean isSuspended() {
        return suspended;
    }

    void savepoint(Object savepoint) {
        savepoints.put(savepoint, new Counts(members.size(), marks.size(), failure));
    }

    /** A savepoint that it has not heard of is older than all its members. */
    Mono<Void> rolledBackTo(Object savepoint) {
        Counts kept = savepoints.getOrDefault(savepoint, new Counts(0, 0, null));
        List<Member> undone = List.copyOf(members.subList(kept.members(), members.size()));
        return settle(undone).then(Mono.defer(() -> {
            marks.subList(kept.marks(), marks.size()).clear();
            failure = kept.failure();
            return end(undone, false);
        }));
    }

    /** For a rollback of which its callbacks may not hear. One that has marks was committing, and they do. */
    Mono<Void> rolledBack() {
        return Mono.defer(() -> written.isEmpty() ? end(members, false) : Mono.empty());
    }

    /** First, so that the record is there by the time that other callbacks tell the world. */
    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }

    @Override
    public Mono<Void> suspend() {
        return Mono.fromRunnable(() -> suspended = true);
    }

    @Override
    public Mono<Void> resume() {
        return Mono.fromRunnable(() -> suspended = false);
    }

    /** It may be called again, for what later callbacks have added. An error rolls the transaction back. */
    @Override
    public Mono<Void> beforeCommit(boolean readOnly) {
        return settle(members).then(Mono.defer(() -> {
            Throwable cause = failure;
            if (cause != null) {
                return Mono.error(new CommitForbidden(cause));
            }
            return written.size() == marks.size()
                    ? Mono.empty()
                    : Monos.runOffLoop(
                            () -> marks.stream().skip(written.size()).forEach(mark -> written.add(mark.get())));
        }));
    }

    /** An abandoned call that went on after the rollback would write in auto-commit. */
    @Override
    public Mono<Void> beforeCompletion() {
        return settle(members);
    }

    @Override
    public Mono<Void> afterCommit() {
        return end(members, true);
    }

    /** After an unknown status the marks stay, and keep a retry from running. */
    @Override
    public Mono<Void> afterCompletion(int status) {
        Mono<Void> unmark = status == STATUS_ROLLED_BACK && !inDoubt && !written.isEmpty()
                ? Monos.runOffLoop(() -> written.forEach(Runnable::run)).onErrorComplete()
                : Mono.empty();
        return unmark.then(end(members, status == STATUS_COMMITTED));
    }

    /** From here on, a retry waits for the end of the transaction, and is not told that the call is in progress. */
    private static Mono<Void> settle(List<Member> members) {
        return Mono.defer(() -> {
            members.forEach(member -> member.execution.abandon());
            return Monos.await(CompletableFuture.allOf(
                    members.stream().map(member -> member.settled).toArray(CompletableFuture<?>[]::new)));
        });
    }

    private static Mono<Void> end(List<Member> members, boolean committed) {
        return Mono.when(members.stream().map(member -> member.end(committed)).toList());
    }
}
