package dev.onceguard.examples.quarkus;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoredResponse;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import jakarta.enterprise.context.ApplicationScoped;
import jakarta.enterprise.event.Event;
import jakarta.transaction.Transactional;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import javax.sql.DataSource;

@ApplicationScoped
public class Orders {
    /** Fired inside the transaction, which an observer that throws rolls back. */
    public record Placed(String item) {}

    private final DataSource pool;
    private final JdbcIdempotencyStore store;
    private final Event<Placed> events;

    Orders(DataSource pool, JdbcIdempotencyStore store, Event<Placed> events) {
        this.pool = pool;
        this.store = store;
        this.events = events;
    }

    @Transactional(rollbackOn = SQLException.class)
    public StoredResponse place(Reservation reservation, String item) throws SQLException {
        try (Connection connection = pool.getConnection()) {
            String id = insert(connection, item);
            StoredResponse answer =
                    StoredResponse.of(201, Map.of("Content-Type", List.of("text/plain")), id.getBytes(UTF_8));
            reservation.completeIn(store.joining(connection), ResultCodec.response(), answer);
            events.fire(new Placed(item));
            return answer;
        }
    }

    private static String insert(Connection connection, String item) throws SQLException {
        String id = UUID.randomUUID().toString().replace("-", "");
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO orders VALUES (?, ?)")) {
            insert.setString(1, id);
            insert.setString(2, item);
            insert.executeUpdate();
        }
        return id;
    }
}
