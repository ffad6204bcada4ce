package dev.onceguard.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.util.List;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which tables build() refuses, and which of their like it loads. */
class UnfitTablesTest {

    @Test
    void tableThatRoutesRowsToAnInheritingChildIsRefusedAndTheChildLoads() {
        try (TestDatabase database = Database.POSTGRES.create()) {
            database.execute("""
                    CREATE TABLE t (k INT PRIMARY KEY, v INT);
                    CREATE TABLE child () INHERITS (t);
                    CREATE FUNCTION route() RETURNS trigger LANGUAGE plpgsql AS
                        $$ BEGIN INSERT INTO child VALUES (NEW.*); RETURN NULL; END $$;
                    CREATE TRIGGER route BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION route()""");
            DataSource pool = database.pool();

            assertThatIllegalArgumentException()
                    .isThrownBy(() -> {
                        loadOverlapping(into(pool, "t").build());
                        assertThat(database.queryLong("SELECT COUNT(*) FROM t")).isEqualTo(1010);
                    })
                    .withMessageContainingAll("inherit", "PARTITION BY");

            database.execute("ALTER TABLE child ADD PRIMARY KEY (k)");
            loadOverlapping(into(pool, "child").build());
            assertThat(database.queryLong("SELECT COUNT(*) FROM t")).isEqualTo(1010);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            POSTGRES | is a view          | CREATE TABLE b (k INT UNIQUE, v INT); CREATE VIEW t AS SELECT * FROM b
            MYSQL_9  | is a view          | CREATE TABLE b (k INT UNIQUE, v INT); CREATE VIEW t AS SELECT * FROM b
            MARIADB  | is a view          | CREATE TABLE b (k INT UNIQUE, v INT); CREATE VIEW t AS SELECT * FROM b
            H2       | is a view          | CREATE TABLE b (k INT UNIQUE, v INT); CREATE VIEW t AS SELECT * FROM b
            POSTGRES | is a view          | CREATE MATERIALIZED VIEW t AS SELECT 1 k, 1 v; CREATE UNIQUE INDEX ON t (k)
            POSTGRES | in another database | CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s FOREIGN DATA WRAPPER w; \
                CREATE FOREIGN TABLE t (k INT, v INT) SERVER s
            H2       | in another database | CREATE LINKED TABLE t \
                ('', 'jdbc:h2:mem:;INIT=CREATE TABLE b (k INT PRIMARY KEY, v INT)', '', '', 'B')
            H2       | is temporary       | CREATE GLOBAL TEMPORARY TABLE t (k INT PRIMARY KEY, v INT) ON COMMIT DELETE ROWS
            MARIADB  | has no transactions | CREATE TABLE t (k INT PRIMARY KEY, v INT) ENGINE = Aria
            MYSQL_9  | has no transactions | CREATE TABLE t (k INT PRIMARY KEY, v INT) ENGINE = BLACKHOLE
            POSTGRES | DO INSTEAD         | CREATE TABLE t (k INT UNIQUE, v INT); \
                CREATE RULE r AS ON INSERT TO t WHERE NEW.k > 5 DO INSTEAD NOTHING
            POSTGRES | DO INSTEAD         | CREATE TABLE t (k INT UNIQUE, v INT); CREATE RULE r AS ON UPDATE TO t DO INSTEAD NOTHING
            POSTGRES | is generated       | CREATE TABLE t (k INT UNIQUE, v INT GENERATED ALWAYS AS (k + 1) STORED)
            POSTGRES | is generated       | CREATE TABLE t (k INT GENERATED ALWAYS AS IDENTITY UNIQUE, v INT)
            MYSQL_9  | is generated       | CREATE TABLE t (k INT UNIQUE, v INT GENERATED ALWAYS AS (k + 1))
            MARIADB  | is generated       | CREATE TABLE t (k INT UNIQUE, v INT GENERATED ALWAYS AS (k + 1))
            H2       | is generated       | CREATE TABLE t (k INT UNIQUE, v INT GENERATED ALWAYS AS (k + 1))
            MYSQL_9  | no unique index    | CREATE TABLE t (k INT, v INT, UNIQUE (k) INVISIBLE)
            MARIADB  | no unique index    | CREATE TABLE t (k INT, v INT, UNIQUE (k) IGNORED)
            MARIADB  | no unique index    | CREATE TABLE t (k TEXT, v INT, UNIQUE (k))
            POSTGRES | no unique index    | CREATE TABLE t (k INT, v INT) PARTITION BY RANGE (k); \
                CREATE TABLE p PARTITION OF t DEFAULT; CREATE UNIQUE INDEX ON ONLY t (k)
            POSTGRES | no unique index    | CREATE EXTENSION citext; CREATE TABLE t (k citext, v INT); \
                CREATE UNIQUE INDEX ON t (k text_ops)
            POSTGRES | no unique index    | CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false); \
                CREATE TABLE t (k TEXT COLLATE loose, v INT); CREATE UNIQUE INDEX ON t (k COLLATE "C")
            """)
    void tableThatCannotBeLoadedExactlyIsRefused(Database server, String reason, String script) {
        try (TestDatabase database = server.create()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(into(create(database, script), "t")::build)
                    .withMessageContaining(reason);
        }
    }

    @Test
    void tableOfOneSessionIsRefused() {
        try (TestDatabase database = Database.POSTGRES.create()) {
            DataSource pool =
                    database.pool(config -> config.setConnectionInitSql("CREATE TEMP TABLE t (k INT UNIQUE, v INT)"));

            assertThatIllegalArgumentException()
                    .isThrownBy(into(pool, "t")::build)
                    .withMessageContaining("is temporary");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            POSTGRES | CREATE TABLE t (k INT PRIMARY KEY, v INT) PARTITION BY RANGE (k); \
                CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (500); CREATE TABLE high PARTITION OF t DEFAULT
            MYSQL_9  | CREATE TABLE t (k INT PRIMARY KEY, v INT, at DATETIME DEFAULT NOW()) PARTITION BY HASH (k) PARTITIONS 2
            MARIADB  | CREATE TABLE t (k INT PRIMARY KEY, v INT) WITH SYSTEM VERSIONING
            POSTGRES | CREATE TABLE t (k INT UNIQUE DEFERRABLE INITIALLY DEFERRED, v INT)
            POSTGRES | CREATE TABLE t (k TEXT, v INT); CREATE UNIQUE INDEX ON t (k COLLATE "C" text_pattern_ops)
            POSTGRES | CREATE EXTENSION citext; CREATE TABLE t (k citext UNIQUE, v INT)
            POSTGRES | CREATE TABLE t (k INT UNIQUE, v INT); CREATE TABLE log (n INT); \
                CREATE RULE r AS ON INSERT TO t DO ALSO INSERT INTO log VALUES (NEW.k)
            """)
    void ordinaryTableLoads(Database server, String script) {
        try (TestDatabase database = server.create()) {
            NaturalKeyUpsert<Integer> upsert =
                    into(create(database, script), "t").build();

            assertThat(loadOverlapping(upsert))
                    .hasToString("1000 inserted, 0 updated, 10 unchanged, 0 stale, 0 rejected");
            assertThat(database.queryLong("SELECT COUNT(*) FROM t")).isEqualTo(1010);
        }
    }

    @Test
    void rowThatADeferredConstraintRefusesIsRejectedThoughALaterOneHasItsKey() {
        try (TestDatabase database = Database.POSTGRES.create()) {
            DataSource pool = create(
                    database, "CREATE TABLE t (k INT PRIMARY KEY, v INT REFERENCES t DEFERRABLE INITIALLY DEFERRED)");
            NaturalKeyUpsert<Integer> upsert = NaturalKeyUpsert.<Integer>into(pool, "t")
                    .key("k", row -> 1)
                    .value("v", row -> row)
                    .build();

            assertThat(upsert.upsertAll(List.of(2, 1)))
                    .hasToString("1 inserted, 0 updated, 0 unchanged, 0 stale, 1 rejected");
        }
    }

    /** The pool comes first, since H2 closes a database, and forgets what is temporary, with its last connection. */
    private static DataSource create(TestDatabase database, String script) {
        DataSource pool = database.pool(config -> config.setMaximumPoolSize(1));
        List.of(script.split("; ", -1)).forEach(database::execute);
        return pool;
    }

    private static NaturalKeyUpsert.Builder<Integer> into(DataSource source, String table) {
        return NaturalKeyUpsert.<Integer>into(source, table)
                .key("k", row -> row)
                .value("v", row -> row);
    }

    /** The known keys come after a whole chunk of new ones. */
    private static UpsertReport loadOverlapping(NaturalKeyUpsert<Integer> upsert) {
        upsert.upsertAll(IntStream.range(1000, 1010).boxed().toList());
        return upsert.upsertAll(IntStream.range(0, 1010).boxed().toList());
    }
}
