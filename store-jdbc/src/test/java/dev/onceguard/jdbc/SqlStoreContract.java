package dev.onceguard.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.store.Claim;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.StoredRecord;
import dev.onceguard.testkit.IdempotencyStoreContract;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The contract on a real server. Time passes by moving every stored deadline back. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class SqlStoreContract extends IdempotencyStoreContract {

    private final Database server;
    private TestDatabase database;
    private Jdbi admin;
    private DataSource source;
    private JdbcIdempotencyStore store;

    SqlStoreContract(Database server) {
        this.server = server;
    }

    DataSource connect(TestDatabase database) {
        return database.pool();
    }

    @BeforeAll
    void createTable() {
        database = server.create();
        admin = Jdbi.create(database.pool(config -> config.setMaximumPoolSize(1)));
        source = connect(database);
        store = JdbcIdempotencyStore.create(source);
        store.migrate();
    }

    @AfterAll
    void dropDatabase() {
        if (database != null) {
            database.close();
        }
    }

    @Test
    void eachKindOfClaimRunsOnce() throws SQLException {
        Fixture.assertEachKindOfClaimRunsOnce(source);
    }

    @ParameterizedTest
    @CsvSource({
        // lease, retention, time at work, whether the claim's expiry stays
        "PT30S, P1D, PT0S, true",
        "PT30S, P1D, PT40S, false",
        "PT5M, P1D, PT0S, false",
        "PT30S, PT10M, PT0S, false"
    })
    void completionKeepsAnExpiryThatIsOnlyALittleLater(
            Duration lease, Duration retention, Duration atWork, boolean stays) {
        byte[] bytes = new byte[32];
        Ownership owner = Ownership.of(RecordId.of(bytes), 1, lease, retention);
        store.claim(Claim.of(owner, bytes, bytes, bytes));
        letTimePass(atWork);
        Instant claimed = store.find(owner.id()).orElseThrow().expiresAt();

        store.complete(owner, bytes);

        StoredRecord done = store.find(owner.id()).orElseThrow();
        assertThat(done.expiresAt())
                .isEqualTo(stays ? claimed : done.leaseEndsAt().plus(retention));
    }

    @Override
    protected IdempotencyStore createStore() {
        admin.useHandle(handle -> handle.execute("DELETE FROM onceguard_records"));
        return store;
    }

    @Override
    protected void letTimePass(Duration span) {
        admin.useHandle(handle -> handle.execute(Fixture.shiftBack(span)));
    }

    @Override
    protected Duration tick() {
        return Duration.ofHours(1);
    }
}
