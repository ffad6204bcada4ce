package dev.onceguard.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Places orders in each of the ways that the starter guards, and can be made to fail once. */
@RestController
class OrderDesk {

    enum Fault {
        NONE,
        RUNTIME_EXCEPTION,
        CHECKED_EXCEPTION,
        ROLLBACK_ONLY,
        LOST_COMMIT,
        HANG_BEFORE_COMMIT,
        HANG_AFTER_COMMIT
    }

    @Entity
    @Table(name = "orders")
    static class Order {
        @Id
        String id = UUID.randomUUID().toString();

        String name;
    }

    static final String TABLE = "CREATE TABLE orders (id VARCHAR(40) PRIMARY KEY, name VARCHAR(80))";
    static final AtomicReference<Fault> NEXT = new AtomicReference<>(Fault.NONE);

    private final IdempotencyGuard guard;
    private final ObjectProvider<OrderDesk> self;
    private final JdbcTemplate jdbc;
    private final EntityManager entities;

    OrderDesk(
            IdempotencyGuard guard,
            JdbcTemplate jdbc,
            ObjectProvider<EntityManager> entities,
            ObjectProvider<OrderDesk> self) {
        this.self = self;
        this.guard = guard;
        this.jdbc = jdbc;
        this.entities = entities.getIfAvailable();
    }

    /** Takes a JDBC URL, and serves until it is killed. Each line of its input names the next fault. */
    public static void main(String[] args) {
        System.out.println("port "
                + new App(false, List.of(OrderDesk.class), "spring.datasource.url=" + args[0], "onceguard.lease=1s")
                        .port());
        new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().forEach(fault -> {
            NEXT.set(Fault.valueOf(fault));
            System.out.println("ready");
        });
    }

    @Transactional
    @Idempotent(key = "#key", scope = "'shared'")
    public String annotated(String key) throws IOException {
        return write(key);
    }

    @Transactional
    public String injected(String key) throws IOException {
        return guard.run(
                        IdempotencyScope.of("shared"),
                        IdempotencyKey.of(key),
                        PayloadFingerprint.none(),
                        ResultCodec.string(),
                        reservation -> write(key))
                .value();
    }

    @PostMapping("/orders/{key}")
    @Transactional
    @Idempotent
    public ResponseEntity<String> controller(@PathVariable String key) throws IOException {
        return ResponseEntity.status(201).body(write(key));
    }

    @PostMapping("/service/{key}")
    @Idempotent
    public String controllerAboveAService(@PathVariable String key) throws IOException {
        return self.getObject().service(key);
    }

    @Transactional
    public String service(String key) throws IOException {
        return write(key);
    }

    @PostMapping("/bean/{key}")
    public String controllerAboveAGuardedBean(@PathVariable String key) throws IOException {
        return self.getObject().annotated(key);
    }

    @PostMapping("/method/{key}")
    @Transactional
    @Idempotent(key = "#key")
    public String controllerByArgument(@PathVariable String key) throws IOException {
        return write(key);
    }

    @Transactional
    @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
    public CompletableFuture<String> later(String key, CompletableFuture<Void> rest) throws IOException {
        String id = write(key);
        return rest.thenApply(done -> id);
    }

    private String write(String key) throws IOException {
        Order order = new Order();
        order.name = key;
        if (entities != null) {
            entities.persist(order);
        } else {
            jdbc.update("INSERT INTO orders VALUES (?, ?)", order.id, order.name);
        }
        Fault fault = NEXT.getAndSet(Fault.NONE);
        if (fault == Fault.RUNTIME_EXCEPTION) {
            throw new IllegalStateException("broken");
        } else if (fault == Fault.CHECKED_EXCEPTION) {
            throw new IOException("broken");
        } else if (fault == Fault.ROLLBACK_ONLY) {
            TransactionAspectSupport.currentTransactionStatus().setRollbackOnly();
        } else if (fault != Fault.NONE) {
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void beforeCompletion() {
                    if (fault == Fault.LOST_COMMIT) {
                        jdbc.execute("KILL CONNECTION_ID()");
                    }
                    hangAt(Fault.HANG_BEFORE_COMMIT);
                }

                @Override
                public void afterCommit() {
                    hangAt(Fault.HANG_AFTER_COMMIT);
                }

                private void hangAt(Fault moment) {
                    if (fault == moment) {
                        System.out.println("hanging");
                        new Semaphore(0).acquireUninterruptibly();
                    }
                }
            });
        }
        return order.id;
    }
}
