package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Import;
import org.springframework.mock.web.MockHttpServletResponse;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** What each Boot's {@code SlicesTest} checks, under annotations whose packages differ. */
final class SliceChecks {

    /** One database for all contexts, which outlives each. */
    static final String DATABASE = "spring.datasource.url=jdbc:h2:mem:slices;DB_CLOSE_DELAY=-1";

    private static final AtomicInteger RUNS = new AtomicInteger();

    private SliceChecks() {}

    @SpringBootConfiguration
    @EnableAutoConfiguration
    static class Bare {}

    @RestController
    static class Orders {
        @PostMapping("/header/{id}")
        @Idempotent
        int byHeader(@RequestBody String order) {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/transaction/{id}")
        @Transactional
        @Idempotent
        int inTransaction(@RequestBody String order) {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/argument/{id}")
        @Idempotent(key = "#id")
        int byArgument(@PathVariable String id, @RequestBody String order) {
            return RUNS.incrementAndGet();
        }
    }

    @ContextConfiguration(classes = Bare.class)
    @TestPropertySource(
            properties = {
                "spring.main.banner-mode=off",
                "logging.level.root=off",
                "spring.sql.init.mode=never",
                "spring.data.jpa.repositories.enabled=false",
                "spring.autoconfigure.exclude=org.springframework.boot.autoconfigure.amqp.RabbitAutoConfiguration"
            })
    abstract static class InContext {
        @Autowired
        ApplicationContext context;
    }

    abstract static class WithoutControllers extends InContext {
        @Test
        void startsWithoutTheStarter() {
            assertThat(context.getBeanNamesForType(IdempotencyGuard.class)).isEmpty();
        }
    }

    @Import({App.Base.class, Orders.class})
    abstract static class WithMockMvc extends InContext {
        @Autowired
        MockMvc mvc;

        void assertIsGuarded(String key) throws Exception {
            for (String path : List.of("/header/", "/transaction/", "/argument/")) {
                String next = String.valueOf(RUNS.get() + 1);

                assertThat(send(path, key, "tea").getContentAsString()).as(path).isEqualTo(next);
                MockHttpServletResponse retry = send(path, key, "tea");
                assertThat(retry.getContentAsString()).as(path).isEqualTo(next);
                assertThat(retry.getHeader("Idempotent-Replayed")).as(path).isEqualTo("true");
                assertThat(send(path, key, "coffee").getStatus()).as(path).isEqualTo(422);
            }
        }

        private MockHttpServletResponse send(String path, String key, String body) throws Exception {
            return mvc.perform(post(path + key)
                            .header("Authorization", "Basic YW5uOnNlY3JldA==") // ann:secret
                            .header("Idempotency-Key", key)
                            .contentType("text/plain")
                            .content(body))
                    .andReturn()
                    .getResponse();
        }
    }

    abstract static class WebSlice extends WithMockMvc {
        @RepeatedTest(2)
        void isGuardedAndEachTestStartsWithFreeKeys() throws Exception {
            assertIsGuarded("k1");
        }
    }

    abstract static class WholeApplication extends WithMockMvc {
        @Test
        void isGuardedOnItsOwnStore() throws Exception {
            assertThat(context.getBean(IdempotencyStore.class)).isInstanceOf(JdbcIdempotencyStore.class);
            assertIsGuarded(UUID.randomUUID().toString());
        }

        @RepeatedTest(2)
        @Transactional
        void aTransactionalTestTakesItsKeysBack() throws Exception {
            assertIsGuarded("k1");
        }
    }
}
