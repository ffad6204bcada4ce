package dev.onceguard.testkit.internal.handle;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.internal.runtime.GuardRuntime;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.testkit.internal.handle.Proxies.Invocation;
import dev.onceguard.testkit.internal.node.Gate;
import dev.onceguard.testkit.internal.node.Point;
import dev.onceguard.testkit.internal.node.Site;
import dev.onceguard.testkit.internal.node.StillScheduler;
import java.lang.reflect.Method;
import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** All that one node has of the world outside its memory. */
public final class Handles {

    private static final ThreadLocal<@Nullable Handles> CURRENT = new ThreadLocal<>();

    /** How often a handler may ask again with no time passing, before that counts as waiting for the lease to end. */
    private static final int MOST_REFUSALS = 3;

    final Records records;
    private final Gate gate;
    private final StillScheduler clock = new StillScheduler();
    private final GuardRuntime runtime = new GuardRuntime(clock, this::store);
    private final List<Session> sessions = new CopyOnWriteArrayList<>();

    /** Each handle is also its own key, so that nothing is wrapped twice. */
    private final Map<Object, Object> byTarget = Collections.synchronizedMap(new IdentityHashMap<>());

    private final AtomicReference<@Nullable Site> firstStoreSite = new AtomicReference<>();
    private volatile @Nullable IdempotencyStore guardsStore;
    private volatile Map<Class<?>, Timeouts> chosenTimeouts = Map.of();
    private volatile boolean usedStore;
    private volatile boolean joinedUnseen;
    private volatile boolean waitedOut;
    private int refusals;
    private long firstRefusedAt;

    public Handles(Gate gate, Records records) {
        this.gate = gate;
        this.records = records;
    }

    /** Those of the node whose thread this is, for an application whose beans serve every node. */
    public static @Nullable Handles ofThisThread() {
        return CURRENT.get();
    }

    /** Makes the calling thread one of this node's, until the returned task is run. */
    public Runnable enter() {
        Handles outer = CURRENT.get();
        CURRENT.set(this);
        return () -> CURRENT.set(outer);
    }

    public IdempotencyGuard guard(IdempotencyGuard guard) {
        return SimulatedGuards.of(guard, real -> runtimeFor(guard));
    }

    /** Returns a guard whose calls belong to the node that is found for each, and are real if there is none. */
    public static IdempotencyGuard guard(IdempotencyGuard guard, Supplier<@Nullable Handles> current) {
        return SimulatedGuards.of(guard, real -> {
            Handles node = current.get();
            return node == null || Gate.isInside() ? real : node.runtimeFor(guard);
        });
    }

    private GuardRuntime runtimeFor(IdempotencyGuard guard) {
        if (!guard.store().joinsTransaction()) {
            guardsStore = guard.store();
        }
        return runtime;
    }

    private IdempotencyStore store(IdempotencyStore store) {
        return wrap(IdempotencyStore.class, store, call -> onStore(store, call));
    }

    private @Nullable Object onStore(IdempotencyStore store, Invocation call) throws Throwable {
        return switch (call.name()) {
            case "joinsTransaction" -> call.run();
            // A framework knows its transactions by the source that it was given.
            case "unwrap" ->
                ((Optional<?>) requireNonNull(call.run()))
                        .map(found -> call.first() == DataSource.class ? byTarget.getOrDefault(found, found) : found);
            case "pinned" -> store((IdempotencyStore) unseen(call));
            case "tryJoining" -> ((Optional<?>) unseen(call)).map(joined -> store((IdempotencyStore) joined));
            default -> {
                Point point =
                        new Point(Point.Kind.STORE, StoreCall.wordsFor(call).name(), siteOfStoreCall());
                boolean counts = !point.site().bookkeeping();
                yield Gate.isInside()
                        ? call.run()
                        : gate.pass(point, new StoreCall(this, call, store.joinsTransaction(), counts));
            }
        };
    }

    /** An asynchronous operation may end on a thread that has no line of the user's. */
    private Site siteOfStoreCall() {
        Site site = Site.ofCaller();
        Site first = firstStoreSite.updateAndGet(known -> known != null || site.bookkeeping() ? known : site);
        return site.line().isEmpty() && first != null && !site.bookkeeping() ? first : site;
    }

    private Object unseen(Invocation call) throws Throwable {
        gate.requireAlive();
        return requireNonNull(Gate.inside(call));
    }

    public DataSource dataSource(DataSource pool) {
        return wrap(DataSource.class, pool, call -> {
            if (!call.name().equals("getConnection") || Gate.isInside()) {
                return call.run();
            }
            gate.requireAlive();
            // The pool may be, or lead to, another of this node's handles.
            return lend((Connection) requireNonNull(Gate.inside(call)));
        });
    }

    /** Makes a connection that has just been borrowed this node's. */
    public Connection lend(Connection connection) throws SQLException {
        Session session = new Session(connection);
        sessions.removeIf(Session::hasEnded);
        sessions.add(session);
        if (gate.isGone()) {
            session.cut();
        }
        return new ConnectionHandle(connection, session, gate).proxy;
    }

    /** What the user says that each type of service throws when no reply comes. */
    public void timeOutAs(Map<Class<?>, Timeouts> byType) {
        chosenTimeouts = byType;
    }

    public <T> T service(Class<T> type, T service) {
        return Proxies.of(
                type,
                service,
                call -> callService(
                        type.getSimpleName(),
                        service.getClass(),
                        call.method(),
                        call.arguments(),
                        call,
                        Timeouts::declaredBy));
    }

    /** Makes one call of a service's method, which {@code work} carries out. */
    public @Nullable Object callService(
            String name,
            Class<?> service,
            Method method,
            @Nullable Object[] arguments,
            Gate.Work work,
            Timeouts byDefault)
            throws Throwable {
        Point point = Point.here(Point.Kind.SERVICE, name + "." + method.getName());
        Timeouts timeouts = chosenTimeouts.entrySet().stream()
                .filter(chosen -> chosen.getKey().isAssignableFrom(service))
                .map(Map.Entry::getValue)
                .findFirst()
                .orElse(byDefault);
        Callable<Exception> timeout = () -> timeouts.of(method, new SocketTimeoutException("No reply came"));
        return gate.pass(
                point,
                new ServiceCall(
                        point, Snapshot.ofArguments(Arrays.asList(arguments)), method.getReturnType(), timeout, work));
    }

    private <T> T wrap(Class<T> type, T target, Proxies.Handle handle) {
        synchronized (byTarget) {
            if (!byTarget.containsKey(target)) {
                T proxy = Proxies.of(type, target, handle);
                byTarget.put(target, proxy);
                byTarget.put(proxy, proxy);
            }
            return type.cast(requireNonNull(byTarget.get(target)));
        }
    }

    IdempotencyStore storeOutside() {
        IdempotencyStore store = guardsStore;
        if (store == null) {
            throw gate.misuse("The node was given a guard that had joined a transaction already. Pass it the guard"
                    + " itself, and join the one that it returns: node.guard(guard).using(store.joining(connection)).");
        }
        return store.pinned();
    }

    /** Returns what tells which sessions have sent a statement since. */
    Supplier<List<Session>> watchSessions() {
        Map<Session, Long> before = sessions.stream().collect(Collectors.toMap(each -> each, Session::statements));
        return () -> sessions.stream()
                .filter(session -> session.statements() > before.getOrDefault(session, 0L))
                .toList();
    }

    void usedStore(boolean inUnseenTransaction) {
        usedStore = true;
        joinedUnseen |= inUnseenTransaction;
    }

    void refused(Ownership wanted) {
        if (refusals++ == 0) {
            firstRefusedAt = clock.now();
        }
        long waited = clock.now() - firstRefusedAt;
        waitedOut = waited == 0
                ? refusals >= MOST_REFUSALS
                : waited >= wanted.lease().toNanos();
        if (waitedOut) {
            // It may be waiting for its own claim, whose reply was lost.
            records.endLeasesOf(
                    this, lease -> !lease.joined() && lease.owner().id().equals(wanted.id()));
        }
    }

    /** Ends the check with this message. */
    public IllegalStateException misuse(String message) {
        return gate.misuse(message);
    }

    public boolean hasUsedStore() {
        return usedStore;
    }

    /** Whether it has asked for a key in progress for as long as any lease would last. */
    public boolean hasWaitedOutALease() {
        return waitedOut;
    }

    /** Its leases are over, and its own clock says so. A joined claim lasts as long as its transaction. */
    public void pause() {
        records.endLeasesOf(this, lease -> !lease.joined());
        clock.sleep(records.longestLeaseOf(this).toNanos() + 1);
    }

    public void endLeases() {
        records.endLeasesOf(this, lease -> true);
    }

    public boolean mayHoldLocks() {
        return joinedUnseen || sessions.stream().anyMatch(Session::mayHoldLocks);
    }

    /** How many sessions wait for a lock, as its databases tell. Only for a node that is halted, whose connections are idle. */
    public long waiters() {
        return sessions.stream()
                .filter(Session::mayHoldLocks)
                .mapToLong(Session::waiters)
                .max()
                .orElse(0);
    }

    public void cutConnections() {
        sessions.forEach(Session::cut);
    }
}
