package dev.onceguard.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class CreditsTest {

    @AutoClose
    private final TestDatabase database = Database.H2.create();

    private final DataSource pool = database.pool();
    private final Credits credits;

    CreditsTest() {
        database.execute("CREATE TABLE credits (account VARCHAR(40), cents BIGINT CHECK (cents > 0))");
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(pool);
        store.migrate();
        credits = new Credits(IdempotencyGuard.of(store), store);
    }

    @Test
    void keyCreditsOnceThroughJdbiOrPlainJdbc() throws SQLException {
        credits.credit(Jdbi.create(pool), "account:1", "a", 100);
        creditWithJdbc("a", 100);
        creditWithJdbc("b", 20);
        credits.credit(Jdbi.create(pool), "account:1", "b", 20);

        assertThat(balance()).isEqualTo(120);
    }

    @Test
    void rollbackLeavesTheKeyFreeForAnotherPayload() throws SQLException {
        assertThatThrownBy(() -> creditWithJdbc("a", -5)).isInstanceOf(SQLException.class);

        creditWithJdbc("a", 5);

        assertThat(balance()).isEqualTo(5);
    }

    private void creditWithJdbc(String key, long cents) throws SQLException {
        try (Connection connection = pool.getConnection()) {
            credits.credit(connection, "account:1", key, cents);
        }
    }

    private long balance() {
        return database.queryLong("SELECT SUM(cents) FROM credits");
    }
}
