package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.begin;
import static java.sql.Connection.TRANSACTION_READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.Outcome;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testservers.Database;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(value = Database.class, names = "POSTGRES")
class PostgresJoinedTest extends OrdersTest {

    @Test
    void firstRunAddsFiveRoundTrips() throws Exception {
        List<String> calls = new ArrayList<>();
        try (Connection tx = transaction()) {
            Connection watched = (Connection) Proxy.newProxyInstance(
                    getClass().getClassLoader(), new Class<?>[] {Connection.class}, (proxy, method, arguments) -> {
                        calls.add(method.getName());
                        return method.invoke(tx, arguments);
                    });

            guarded(joining(watched), "k1", reservation -> "first");
        }
        assertThat(calls)
                .filteredOn(call -> call.matches(".*(Statement|Savepoint)"))
                .hasSize(5);
    }

    @Test
    void lockTimeoutKeepsTheTransactionWhenTheDriverSetsSavepointsToo() throws Exception {
        var saving = database.pool(config -> config.setJdbcUrl(database.url("autosave=always")));
        try (Connection winner = transaction();
                Connection loser = transaction(saving, TRANSACTION_READ_COMMITTED)) {
            order(winner, "k1", "winner");
            Sql.of("SET lock_timeout = 100").update(loser);
            insert(loser, "before");

            assertThat(begin(joining(loser), "k1")).isInstanceOf(Outcome.InProgress.class);

            order(loser, "k2", "after");
            loser.commit();
        }
        assertThat(orders()).containsExactlyInAnyOrder("before", "after");
    }
}
