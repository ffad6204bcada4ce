package dev.onceguard.shop;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** The same checks on the database of production. */
@DirtiesContext
class ShopCrashOnMySqlTest extends ShopCrashTest {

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
}
