package dev.onceguard.payments;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.spring.CurrentReservation;
import dev.onceguard.spring.Idempotent;
import dev.onceguard.spring.RecoveryPoint;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.http.ResponseEntity;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.mock.http.client.MockClientHttpRequest;
import org.springframework.mock.http.client.MockClientHttpResponse;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.event.TransactionalEventListener;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestClientException;

/** An ordinary layered application, with right and wrong handlers. */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
@EnableCaching
@Import({
    Application.Gateway.class,
    Application.Mailer.class,
    Application.Texts.class,
    Application.Books.class,
    Application.Till.class,
    Application.Door.class
})
class Application {

    @Bean
    SecurityFilterChain login(HttpSecurity http) throws Exception {
        return http.csrf(csrf -> csrf.disable())
                .formLogin(Customizer.withDefaults())
                .authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                .build();
    }

    /** Boot 3 and Boot 4 share no {@code @Retryable}. */
    @Retention(RetentionPolicy.RUNTIME)
    @interface Retried {}

    @Bean
    static Advisor retries() {
        return new DefaultPointcutAdvisor(
                AnnotationMatchingPointcut.forMethodAnnotation(Retried.class), (MethodInterceptor) call -> {
                    try {
                        return ((ProxyMethodInvocation) call).invocableClone().proceed();
                    } catch (RestClientException e) {
                        return call.proceed();
                    }
                });
    }

    @Bean
    ConcurrentMapCacheManager cacheManager() {
        return new ConcurrentMapCacheManager();
    }

    /** It has one thread unless it is told otherwise. */
    @Bean
    ThreadPoolTaskExecutor executor() {
        return new ThreadPoolTaskExecutor();
    }

    /** A client whose requests never leave the JVM. */
    static class Gateway {

        private final Set<String> charges = ConcurrentHashMap.newKeySet();
        private final RestClient rest = RestClient.builder()
                .requestFactory((uri, method) -> new MockClientHttpRequest(method, uri) {
                    @Override
                    protected ClientHttpResponse executeInternal() {
                        charges.add(uri.getPath());
                        return new MockClientHttpResponse(new byte[0], 200);
                    }
                })
                .build();

        String charge(String key) {
            rest.put().uri("/charges/{key}", key).retrieve().toBodilessEntity();
            return "charged";
        }

        Set<String> charges() {
            return charges;
        }
    }

    static class Mailer {

        int sent;

        void send() {
            sent++;
        }
    }

    /** It is a proxy before the check makes it one. */
    static class Texts {

        int sent;

        @Retried
        public void send() {
            sent++;
        }
    }

    interface Fraud {

        boolean allows(String key);
    }

    record Paid() {}

    static class Books {

        @Autowired
        Payments payments;

        @Autowired
        JdbcTemplate jdbc;

        @Autowired
        Gateway gateway;

        @Transactional
        @RecoveryPoint
        public long save(String charge) {
            Payment payment = new Payment();
            payment.charge = charge;
            return payments.save(payment).id;
        }

        @Transactional(propagation = Propagation.REQUIRES_NEW)
        public void saveApart() {
            jdbc.update("INSERT INTO payment (id) SELECT -1 - COUNT(*) FROM payment");
        }

        @Retried
        public String charge(String key) {
            return gateway.charge(key);
        }

        @Retried
        public String chargeUnderNextKey(String key, AtomicInteger tries) {
            return gateway.charge(key + tries.incrementAndGet());
        }

        @Cacheable("keys")
        public String keyFor(String order) {
            return UUID.randomUUID().toString();
        }

        @TransactionalEventListener
        public void on(Paid paid) {
            gateway.charge("after-commit");
        }
    }

    static class Till {

        @Autowired
        Books books;

        @Autowired
        Gateway gateway;

        @Autowired
        Mailer mailer;

        @Autowired
        Texts texts;

        @Autowired
        Fraud fraud;

        @Autowired
        Payments payments;

        @Autowired
        TransactionTemplate transaction;

        @Autowired
        IdempotencyGuard guard;

        @Autowired
        ApplicationEventPublisher events;

        @Autowired
        ThreadPoolTaskExecutor executor;

        @Idempotent(key = "#key", scope = "'till'")
        public long pay(String key) {
            return fraud.allows(key) ? books.save(books.charge(downstreamKey())) : -1;
        }

        @Transactional
        @Idempotent(key = "#key", scope = "'till'")
        public long joined(String key) {
            return payments.save(new Payment()).id;
        }

        public String byHand(String key) {
            return transaction.execute(status -> guard.run(
                            IdempotencyScope.of("till", "pay"),
                            IdempotencyKey.of(key),
                            PayloadFingerprint.of(key),
                            ResultCodec.string(),
                            reservation -> "payment " + payments.save(new Payment()).id)
                    .value());
        }

        @Idempotent(key = "#key", scope = "'till'")
        public String inTemplate(String key) {
            return transaction.execute(status -> "payment " + payments.save(new Payment()).id);
        }

        @Transactional
        @Idempotent(key = "#key", scope = "'till'")
        public String chargesAfterCommit(String key) {
            payments.save(new Payment());
            events.publishEvent(new Paid());
            return "paid";
        }

        @Transactional
        @Idempotent(key = "#key", scope = "'till'")
        public String writesApart(String key) {
            books.saveApart();
            payments.save(new Payment());
            return "paid";
        }

        @Idempotent(key = "#key", scope = "'till'")
        public String declinesOnTimeout(String key) {
            try {
                return "payment " + books.save(gateway.charge(downstreamKey()));
            } catch (RestClientException e) {
                return "declined";
            }
        }

        @Idempotent(key = "#key", scope = "'till'")
        public String retriesUnderNextKey(String key) {
            return books.chargeUnderNextKey(downstreamKey(), new AtomicInteger());
        }

        @Idempotent(key = "#key", scope = "'till'")
        public String cachesItsKey(String key) {
            return gateway.charge(books.keyFor(key));
        }

        @Idempotent(key = "#key", scope = "'till'")
        public String mails(String key) {
            mailer.send();
            return "sent";
        }

        @Idempotent(key = "#key", scope = "'till'")
        public String texts(String key) {
            texts.send();
            return "sent";
        }

        @Idempotent(key = "#key", scope = "'till'")
        public String chargesAside(String key) {
            String downstream = downstreamKey();
            return executor.submitCompletable(() -> gateway.charge(downstream)).join();
        }

        private static String downstreamKey() {
            return CurrentReservation.get().orElseThrow().downstreamKey("charge");
        }
    }

    @RestController
    static class Door {

        @PostMapping("/broken")
        @Idempotent
        String broken() {
            throw new ArithmeticException("No rate for this currency");
        }

        @ExceptionHandler
        ResponseEntity<String> sorry(ArithmeticException e) {
            return ResponseEntity.internalServerError().body("Sorry");
        }
    }
}
