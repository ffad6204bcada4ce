package dev.onceguard.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.NoSuchAlgorithmException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import javax.sql.DataSource;

/** What a careful programmer would write by hand for MySQL: one conditional upsert to claim, and one update to complete. */
final class PlainProtocol {

    static final String TABLE = """
            CREATE TABLE plain (id BINARY(32) PRIMARY KEY, fingerprint BINARY(32) NOT NULL, state TINYINT NOT NULL,
              owner BIGINT NOT NULL, deadline DATETIME(6) NOT NULL, result LONGBLOB, INDEX (deadline))""";

    private static final String CLAIM = """
            INSERT INTO plain (id, fingerprint, state, owner, deadline)
            VALUES (?, ?, 0, ?, UTC_TIMESTAMP(6) + INTERVAL 30 SECOND) AS n ON DUPLICATE KEY UPDATE
              owner = IF(plain.deadline <= UTC_TIMESTAMP(6) OR (plain.state = 2 AND plain.fingerprint = n.fingerprint),
                n.owner, LAST_INSERT_ID(plain.owner)),
              fingerprint = IF(plain.owner = n.owner, n.fingerprint, plain.fingerprint),
              state = IF(plain.owner = n.owner, 0, plain.state),
              deadline = IF(plain.owner = n.owner, n.deadline, plain.deadline)""";
    private static final String COMPLETE =
            "UPDATE plain SET state = 1, result = ?, deadline = UTC_TIMESTAMP(6) + INTERVAL 1 DAY"
                    + " WHERE id = ? AND owner = ? AND state = 0";

    private final DataSource pool;

    PlainProtocol(DataSource pool) {
        this.pool = pool;
    }

    Variant firstRuns() {
        return new Variant("the plain protocol", this::runFirst);
    }

    Variant replays() throws Exception {
        for (int number = 0; number < Workload.KNOWN_KEYS; number++) {
            runFirst(number);
        }
        return new Variant("one SELECT", number -> replay(number % Workload.KNOWN_KEYS));
    }

    private void runFirst(long number) throws Exception {
        byte[] id = idOf(number);
        long owner = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
        try (Connection connection = pool.getConnection();
                PreparedStatement claim = connection.prepareStatement(CLAIM, Statement.RETURN_GENERATED_KEYS)) {
            claim.setBytes(1, id);
            claim.setBytes(2, Workload.sha256(Workload.PAYLOAD));
            claim.setLong(3, owner);
            Workload.check(
                    claim.executeUpdate() > 0 && !claim.getGeneratedKeys().next());
        }
        try (Connection connection = pool.getConnection();
                PreparedStatement complete = connection.prepareStatement(COMPLETE)) {
            complete.setBytes(1, Workload.result(number));
            complete.setBytes(2, id);
            complete.setLong(3, owner);
            Workload.check(complete.executeUpdate() == 1);
        }
    }

    private void replay(long number) throws Exception {
        try (Connection connection = pool.getConnection();
                PreparedStatement select =
                        connection.prepareStatement("SELECT fingerprint, state, result FROM plain WHERE id = ?")) {
            select.setBytes(1, idOf(number));
            try (ResultSet row = select.executeQuery()) {
                Workload.check(row.next()
                        && Arrays.equals(row.getBytes(1), Workload.sha256(Workload.PAYLOAD))
                        && row.getInt(2) == 1
                        && row.getBytes(3).length == Workload.RESULT.length);
            }
        }
    }

    private static byte[] idOf(long number) throws NoSuchAlgorithmException {
        return Workload.sha256(("client:42/place-order/" + Workload.key(number)).getBytes(UTF_8));
    }
}
