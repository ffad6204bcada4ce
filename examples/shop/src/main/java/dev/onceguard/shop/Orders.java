package dev.onceguard.shop;

import dev.onceguard.spring.RecoveryPoint;
import java.util.UUID;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
class Orders {

    private final JdbcTemplate jdbc;

    Orders(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
    }

    @Transactional
    @RecoveryPoint
    Order save(String customer, String item, long cents, String charge) {
        String id = UUID.randomUUID().toString();
        jdbc.update("INSERT INTO orders VALUES (?, ?, ?, ?, ?, 0)", id, customer, item, cents, charge);
        return new Order(id, item, cents, charge);
    }
}
