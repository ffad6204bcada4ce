package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.pool.Loan;
import dev.onceguard.jdbc.internal.pool.OwnerLane;
import dev.onceguard.jdbc.internal.pool.Place;
import dev.onceguard.jdbc.internal.pool.Pools;
import dev.onceguard.jdbc.internal.pool.Reflection;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;
import org.jdbi.v3.core.ConnectionFactory;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jspecify.annotations.Nullable;

/** The application's DataSource or Jdbi. Two are equal if they stand for the same one. */
public final class Source implements Lender {

    private final @Nullable Jdbi jdbi;

    /** Null for a Jdbi that does not show one. */
    private final @Nullable DataSource dataSource;

    private final boolean lendsSpringsTransactions;

    /** Whether it still does so, now that the store has gone behind the proxies that it can. */
    private final boolean lendsThemToUs;

    private final AtomicReference<@Nullable OwnerLane> foundLane = new AtomicReference<>();

    /** Where a wrapper's connections lead, which may not be where those of its pool do. */
    private volatile @Nullable Place place;

    private Source(@Nullable Jdbi jdbi, @Nullable DataSource given, boolean followsSpring) {
        this.jdbi = jdbi;
        this.dataSource = given == null ? null : Spring.behindProxies(given);
        this.lendsSpringsTransactions = followsSpring || (given != null && Spring.lendsTransactions(given));
        this.lendsThemToUs =
                jdbi != null ? lendsSpringsTransactions : dataSource != null && Spring.lendsTransactions(dataSource);
    }

    public static Source of(DataSource dataSource) {
        return new Source(null, dataSource, false);
    }

    public static Source of(Jdbi jdbi) {
        Optional<ConnectionFactory> factory = Reflection.onlyField(jdbi, ConnectionFactory.class);
        return new Source(
                jdbi,
                factory.flatMap(found -> Reflection.onlyField(found, DataSource.class))
                        .orElse(null),
                factory.filter(found -> found.getClass().getSimpleName().equals("SpringConnectionFactory"))
                        .isPresent());
    }

    /** Whether every thread gets a connection of its own to the same database. A Jdbi's plugins may see to the opposite. */
    public boolean isPool() {
        return jdbi == null && dataSource != null && Pools.isKnown(dataSource);
    }

    @Override
    public Loan lend() throws SQLException {
        return isPool()
                ? lendAsItComes()
                : lendAsItComes().checked(this::requireNoTransaction).checked(this::notePlace);
    }

    @Override
    public Loan lendToOwner() throws SQLException {
        Place known = place;
        if (!isPool() && known == null) {
            return lend();
        }
        Optional<OwnerLane> lane = lane();
        if (lane.isEmpty()) {
            return lend();
        }
        return known == null ? lane.get().lend(this::lend) : lane.get().lend(this::lend, known::enter);
    }

    private Optional<OwnerLane> lane() {
        if (foundLane.get() == null) {
            dataSource()
                    .flatMap(Pools::behind)
                    .flatMap(pool -> OwnerLane.beside(pool, Diagnosis::isDown))
                    .ifPresent(lane -> foundLane.compareAndSet(null, lane));
        }
        return Optional.ofNullable(foundLane.get());
    }

    /** The connection may be that of the calling thread's transaction. */
    Loan lendAsItComes() throws SQLException {
        if (jdbi != null) {
            // Not withHandle, which would join a handle that this thread has open.
            Handle handle = jdbi.open();
            return new Loan(handle.getConnection(), handle::close);
        }
        Connection connection = dataSource().orElseThrow().getConnection();
        return new Loan(connection, connection::close);
    }

    private void requireNoTransaction(Connection connection) throws SQLException {
        if (!connection.getAutoCommit()
                && ((lendsThemToUs && Spring.isInTransaction())
                        || SupportedDatabases.named(connection).holdsWork(connection))) {
            throw new StoreUnavailableException(
                    "The source lent a connection inside an open transaction, which Onceguard did not begin and will not"
                            + " commit. Pass the pool behind that source, or make the call outside the transaction.",
                    null);
        }
    }

    private void notePlace(Connection connection) throws SQLException {
        if (place == null) {
            place = Place.of(connection);
        }
    }

    /** The innermost source that can be found on the calling thread's way to its database. */
    Source innermost() {
        if (dataSource == null || isPool()) {
            return this;
        }
        Optional<DataSource> routed = Spring.currentTarget(dataSource);
        return routed.isPresent()
                ? of(routed.get()).innermost()
                : of(Pools.behind(dataSource).orElse(dataSource));
    }

    /** A source that leads any thread where this one leads the calling thread, found without a connection. */
    public Source chosenWithoutAsking() {
        if (dataSource != null && Spring.isRouter(dataSource)) {
            return of(Spring.currentTarget(dataSource).orElseThrow()).chosenWithoutAsking();
        } else if (dataSource != null && (Pools.isKnown(dataSource) || isUnpooled(dataSource))) {
            return this;
        }
        throw new StoreUnavailableException(
                "The call was made on an event loop, where the store cannot ask its source which database is this"
                        + " thread's. If that is the same for every thread, build the store with mergeCalls(true), or set"
                        + " onceguard.jdbc.merge-calls=true. Otherwise choose the tenant with Spring's AbstractRoutingDataSource,"
                        + " or with guard.using(store).",
                null);
    }

    /** One that only passes its settings to a driver: Spring's, or the driver's own. */
    private static boolean isUnpooled(DataSource source) {
        return Spring.callsDriver(source)
                || DriverManager.drivers()
                        .anyMatch(driver -> driver.getClass().getProtectionDomain()
                                == source.getClass().getProtectionDomain());
    }

    /** The sources among which this one is known to choose. */
    public List<Source> targets() {
        return dataSource().stream()
                .flatMap(source -> Spring.allTargets(source).stream())
                .map(Source::of)
                .toList();
    }

    /** False for a router that has no default, on a thread that has no tenant. */
    public boolean leadsSomewhere() {
        try {
            var unused = innermost();
            return true;
        } catch (IllegalStateException e) {
            return false;
        }
    }

    /** True only of a pool that says so, as those of tenants who have left do. */
    public boolean isClosed() {
        return dataSource != null && Pools.isClosed(dataSource);
    }

    public Optional<DataSource> dataSource() {
        return Optional.ofNullable(dataSource);
    }

    Optional<Jdbi> jdbi() {
        return Optional.ofNullable(jdbi);
    }

    boolean lendsSpringsTransactions() {
        return lendsSpringsTransactions;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // A dynamic proxy may hand equals() on to its target.
    public boolean equals(@Nullable Object other) {
        return other instanceof Source source && jdbi == source.jdbi && dataSource == source.dataSource;
    }

    @Override
    public int hashCode() {
        return System.identityHashCode(dataSource);
    }
}
