package dev.onceguard.benchmarks;

import javax.sql.DataSource;
import org.apache.camel.processor.idempotent.jdbc.JdbcMessageIdRepository;
import org.springframework.core.io.ClassPathResource;
import org.springframework.integration.jdbc.metadata.JdbcMetadataStore;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;

/** Spring Integration's and Camel's stores of seen keys. They keep no payload hash, lease or result, and commit once. */
final class Peers {

    private final JdbcMetadataStore spring;
    private final JdbcMessageIdRepository camel;

    /** Give it READ COMMITTED: at MySQL's default level, Spring's INSERT … SELECT takes gap locks and deadlocks. */
    Peers(DataSource pool) {
        new ResourceDatabasePopulator(new ClassPathResource("org/springframework/integration/jdbc/schema-mysql.sql"))
                .execute(pool);
        spring = new JdbcMetadataStore(pool);
        spring.afterPropertiesSet();
        camel = new JdbcMessageIdRepository(pool, "billing");
        camel.start();
    }

    /** Without the transaction that its annotation asks for, which would only add round trips. */
    Variant spring() {
        return new Variant(
                "Spring Integration",
                number -> Workload.check(spring.putIfAbsent(Workload.key(number), "seen") == null));
    }

    Variant camel() {
        return new Variant("Camel", number -> Workload.check(camel.add(Workload.key(number))));
    }

    /** Neither has a call for a batch. */
    static Variant oneByOne(Variant single, int size) {
        return new Variant(single.name(), number -> {
                    for (int i = 0; i < size; i++) {
                        single.work().run(number * size + i);
                    }
                })
                .inBatchesOf(size);
    }

    /** The calls of a batch with one commit, which a user can arrange by hand. */
    Variant inOneTransaction(Variant batch) {
        return new Variant(
                        batch.name() + " in one transaction",
                        number -> camel.getTransactionTemplate().executeWithoutResult(status -> {
                            try {
                                batch.work().run(number);
                            } catch (Exception e) {
                                throw new IllegalStateException(e);
                            }
                        }))
                .inBatchesOf(batch.keysPerCall());
    }
}
