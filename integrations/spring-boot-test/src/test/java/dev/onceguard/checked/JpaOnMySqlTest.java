package dev.onceguard.checked;

import dev.onceguard.spring.test.EnableCrashCheck;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** There Hibernate takes its ids from a table, in a transaction that only some calls have. */
@EnableCrashCheck(services = "provider")
@DirtiesContext
class JpaOnMySqlTest extends BankChecks {

    private static TestDatabase database;

    @BeforeAll
    static void createDatabase() {
        database = Database.MYSQL_9.create();
    }

    @DynamicPropertySource
    static void useIt(DynamicPropertyRegistry properties) {
        properties.add("spring.datasource.url", () -> database.url());
        properties.add("onceguard.jdbc.initialize-schema", () -> "always");
    }

    @AfterAll
    static void dropDatabase() {
        if (database != null) {
            database.close();
        }
    }

    @Test
    void rightControllersPassAndAWrongOneIsCaught() {
        passes(check("/joined"), "INSERT INTO ticket");
        passes(check("/steps"), "INSERT INTO ticket");
        fails(check("/no-recovery-point"), "Counter.java", "@RecoveryPoint");
    }
}
