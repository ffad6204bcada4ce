package dev.onceguard.checked;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.spring.CurrentReservation;
import dev.onceguard.spring.RecoveryPoint;
import jakarta.persistence.EntityManager;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.transaction.annotation.Transactional;

/** What the handlers call. It asks for its pool by class, as some beans do. */
class Ledger {

    private final JdbcTemplate jdbc;
    private final EntityManager entities;
    private final Provider provider;

    Ledger(HikariDataSource pool, EntityManager entities, Provider provider) {
        this.jdbc = new JdbcTemplate(pool);
        this.entities = entities;
        this.provider = provider;
    }

    void insert(String holder) {
        jdbc.update("INSERT INTO entries VALUES (?)", holder);
    }

    @Transactional
    long persist(String holder) {
        Ticket ticket = new Ticket();
        ticket.holder = holder;
        entities.persist(ticket);
        return ticket.id;
    }

    @Transactional
    @RecoveryPoint
    long persistOnce(String holder) {
        return persist(holder);
    }

    @RecoveryPoint
    String charge() {
        return provider.charge(CurrentReservation.get().orElseThrow().downstreamKey("charge"));
    }

    String chargeWithFreshKey() {
        return provider.charge(UUID.randomUUID().toString());
    }

    @Async
    CompletableFuture<String> chargeAside(String key) {
        return CompletableFuture.completedFuture(provider.charge(key));
    }

    @Async
    void chargeSomeTime(String key) {
        provider.charge(key);
    }
}
