package dev.onceguard.jdbc;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test an empty MySQL database. */
abstract class MySqlTest {

    TestDatabase database;

    @BeforeEach
    void createDatabase() {
        database = Database.MYSQL_9.create();
    }

    @AfterEach
    void dropDatabase() {
        if (database != null) {
            database.close();
        }
    }

    long records() {
        return database.queryLong("SELECT COUNT(*) FROM onceguard_records");
    }
}
