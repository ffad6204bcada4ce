package dev.onceguard.spring;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.servlet.IdempotencyFilter;
import jakarta.persistence.EntityManager;
import jakarta.servlet.Filter;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.event.TransactionalEventListener;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** An application in the usual layers, whose guarded methods run whatever a test gives them. */
final class Layers {

    static final List<Class<?>> BEANS =
            List.of(Front.class, Orders.class, Provider.class, Background.class, OwnFilter.class);

    private Layers() {}

    @RestController
    static class Front {
        private volatile Callable<String> work;

        public void serve(Callable<String> work) {
            this.work = work;
        }

        @PostMapping("/layers")
        @Idempotent
        public String request() throws Exception {
            return work.call();
        }

        @PostMapping("/layers/filtered")
        public String behindAFilterOfItsOwn() throws Exception {
            return work.call();
        }

        @PostMapping("/layers/callable")
        @Idempotent
        public Callable<String> callable() {
            return work;
        }

        @PostMapping("/layers/transactional")
        @Transactional
        @Idempotent
        public String transactionalRequest() throws Exception {
            return work.call();
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        public String call(String key, Callable<String> work) throws Exception {
            return work.call();
        }

        @Transactional
        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        public String transactionalCall(String key, Callable<String> work) throws Exception {
            return work.call();
        }

        @SafeToRepeat
        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        public String repeatableCall(String key, Callable<String> work) throws Exception {
            return work.call();
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        public CompletableFuture<String> future(String key, Supplier<CompletableFuture<String>> work) {
            return work.get();
        }
    }

    static class OwnFilter {
        @Bean
        FilterRegistrationBean<Filter> idempotencyFilter(IdempotencyGuard guard) {
            FilterRegistrationBean<Filter> filter = new FilterRegistrationBean<>(IdempotencyFilter.builder(guard)
                    .scope(request -> IdempotencyScope.of(request.getRemoteUser()))
                    .build());
            filter.addUrlPatterns("/layers/filtered");
            return filter;
        }
    }

    record Placed(String name) {}

    @Service
    static class Orders {
        private final JdbcTemplate jdbc;
        private final EntityManager entities;
        private final ApplicationEventPublisher events;

        Orders(JdbcTemplate jdbc, ObjectProvider<EntityManager> entities, ApplicationEventPublisher events) {
            this.jdbc = jdbc;
            this.entities = entities.getIfAvailable();
            this.events = events;
        }

        /** In the caller's transaction. */
        public String write(String name) {
            OrderDesk.Order order = new OrderDesk.Order();
            order.name = name;
            if (entities != null) {
                entities.persist(order);
            } else {
                jdbc.update("INSERT INTO orders VALUES (?, ?)", order.id, order.name);
            }
            return order.id;
        }

        @Transactional
        public String place(String name) {
            return write(name);
        }

        @Transactional
        public String count(String name) {
            return jdbc.queryForObject(
                    "SELECT COUNT(*) FROM orders WHERE name = ? GROUP BY name UNION SELECT 0 LIMIT 1",
                    String.class,
                    name);
        }

        @Transactional
        public String inTransaction(Callable<String> work) throws Exception {
            return work.call();
        }

        @Transactional
        @RecoveryPoint
        public String recoverable(Callable<String> work) throws Exception {
            return work.call();
        }

        @Transactional(isolation = Isolation.REPEATABLE_READ)
        @RecoveryPoint
        public String recoverableOnSnapshot(Callable<String> work) throws Exception {
            return work.call();
        }

        @Transactional
        @RecoveryPoint
        public String placeAndAnnounce(String name) {
            events.publishEvent(new Placed(name));
            return write(name);
        }

        @TransactionalEventListener
        @Transactional(propagation = Propagation.REQUIRES_NEW)
        public void announce(Placed placed) {
            write("announced " + placed.name());
        }

        @Transactional(propagation = Propagation.REQUIRES_NEW)
        public String apart(String name) {
            return write(name);
        }

        @Transactional(propagation = Propagation.REQUIRES_NEW)
        @SafeToRepeat
        public String audit(String name) {
            return write(name);
        }

        @Transactional
        @SafeToRepeat
        public String repeatable(Callable<String> work) throws Exception {
            return work.call();
        }
    }

    @Service
    static class Provider {
        @RecoveryPoint
        public String charge(Callable<String> work) throws Exception {
            return work.call();
        }
    }

    @EnableAsync
    static class Background {
        private final Orders orders;

        Background(Orders orders) {
            this.orders = orders;
        }

        @Async
        @Transactional
        public CompletableFuture<String> place(String name) {
            return CompletableFuture.completedFuture(orders.write(name));
        }
    }
}
