package dev.onceguard.checked;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.atLeastOnce;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.spring.Idempotent;
import dev.onceguard.spring.OnceguardAutoConfiguration;
import dev.onceguard.spring.test.EnableCrashCheck;
import dev.onceguard.testkit.CrashCheck;
import java.util.Map;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Primary;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.IsolationLevelDataSourceRouter;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.test.context.TestContextManager;
import org.springframework.test.context.bean.override.convention.TestBean;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.context.junit.jupiter.SpringJUnitConfig;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;

/** Overrides for services, a lazy proxy and a router around the pool, a store of the application's own, and no JPA. */
@SpringJUnitConfig(WiringTest.Application.class)
@EnableCrashCheck(serviceTypes = {Provider.class, WiringTest.Receipts.class})
class WiringTest {

    @Configuration(proxyBeanMethods = false)
    @EnableTransactionManagement
    @ImportAutoConfiguration(OnceguardAutoConfiguration.class)
    @Import(Desk.class)
    static class Application {

        @Bean
        DataSource pool() {
            return new DriverManagerDataSource("jdbc:h2:mem:wiring;DB_CLOSE_DELAY=-1");
        }

        @Bean
        DataSource router(@Qualifier("pool") DataSource pool) {
            IsolationLevelDataSourceRouter router = new IsolationLevelDataSourceRouter();
            router.setTargetDataSources(Map.of());
            router.setDefaultTargetDataSource(pool);
            return router;
        }

        @Bean
        @Primary
        DataSource dataSource(@Qualifier("router") DataSource router) {
            return new LazyConnectionDataSourceProxy(router);
        }

        @Bean
        JdbcIdempotencyStore store(DataSource source) {
            return JdbcIdempotencyStore.builder(source).build();
        }

        @Bean
        JdbcTransactionManager transactionManager(DataSource source) {
            return new JdbcTransactionManager(source);
        }

        @Bean
        JdbcTemplate jdbc(DataSource source) {
            return new JdbcTemplate(source);
        }
    }

    interface Receipts {

        void print(String key);
    }

    static class Desk {

        @Autowired
        Receipts receipts;

        @Autowired
        JdbcTemplate jdbc;

        @Autowired
        Provider provider;

        @Transactional
        @Idempotent(key = "#key", scope = "'desk'")
        String pay(String key) {
            jdbc.update("INSERT INTO entries VALUES ('dave')");
            receipts.print(key);
            return provider.charge(key);
        }
    }

    @TestBean
    Receipts receipts;

    static Receipts receipts() {
        return key -> {};
    }

    @MockitoBean
    Provider provider;

    @Test
    void theMockAndThePoolHavePoints(@Autowired Desk desk, @Autowired JdbcTemplate jdbc) {
        when(provider.charge(any())).thenReturn("charge-1");
        jdbc.execute("CREATE TABLE entries (holder VARCHAR(20))");

        CrashCheck.Report report = CrashCheck.builder()
                .setUp(() -> jdbc.update("DELETE FROM entries"))
                .call(node -> desk.pay("key-1"))
                .observe(() -> jdbc.queryForList("SELECT holder FROM entries"))
                .build()
                .run();

        BankChecks.passes(
                report, "Provider.charge (WiringTest.java:", "INSERT INTO entries", "Receipts.print", "the commit");
        verify(provider, atLeastOnce()).charge("key-1");
    }

    @Configuration(proxyBeanMethods = false)
    static class Empty {}

    @SpringJUnitConfig(Empty.class)
    @EnableCrashCheck(services = "provder")
    static class UnknownName {}

    @SpringJUnitConfig(Empty.class)
    @EnableCrashCheck(serviceTypes = Mailer.class)
    static class UnknownType {}

    static class Printer {

        final void print() {}
    }

    @SpringJUnitConfig(Printer.class)
    @EnableCrashCheck(serviceTypes = Printer.class)
    static class FinalMethod {}

    @Test
    void aServiceWhoseCallsCannotBeSeenIsRefused() {
        assertThatThrownBy(() -> new TestContextManager(FinalMethod.class)
                        .getTestContext()
                        .getApplicationContext())
                .rootCause()
                .hasMessageContaining("Printer.print is final");
    }

    @Test
    void aServiceThatIsNoBeanIsRefused() {
        assertThatThrownBy(() -> new TestContextManager(UnknownName.class)
                        .getTestContext()
                        .getApplicationContext())
                .rootCause()
                .hasMessageContaining("'provder', but no bean has that name");
        assertThatThrownBy(() -> new TestContextManager(UnknownType.class)
                        .getTestContext()
                        .getApplicationContext())
                .rootCause()
                .hasMessageContaining("Mailer, but no bean");
    }
}
