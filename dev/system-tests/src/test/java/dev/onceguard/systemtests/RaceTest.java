package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.systemtests.redis.RedisLibrary;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.MongoDb;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Valkey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;

class RaceTest {

    private static final List<String> JVMS = List.of("a", "b", "c", "d");
    private static final int KEYS = 200;

    /** The JVMs start each round together, so that none runs ahead and has the keys to itself. */
    private static final int KEYS_PER_ROUND = 20;

    @Test
    void fourJvmsOfSixteenThreadsRunEachKeyOnce() {
        try (TestDatabase database = Database.MYSQL_9.create()) {
            assertEachKeyRunsOnce(List.of(database.url()), database);
        }
    }

    @Test
    void fourJvmsOfSixteenThreadsRunEachKeyOnceOnMongoDb() {
        try (TestDatabase ledger = Database.MYSQL_9.create()) {
            assertEachKeyRunsOnce(List.of(MongoDb.shared().newDatabaseUrl()), ledger);
        }
    }

    @Test
    void fourJvmsOfSixteenThreadsRunEachKeyOnceOnValkeyThroughDifferentClients() {
        try (Valkey valkey = Valkey.start();
                TestDatabase ledger = Database.MYSQL_9.create()) {
            List<String> urls = Stream.of(RedisLibrary.values())
                    .map(library -> Stores.urlOf(valkey, library))
                    .toList();
            assertEachKeyRunsOnce(urls, ledger);
        }
    }

    /** Without WAL, so that readers and writers keep each other out too. */
    @Test
    void fourJvmsOfSixteenThreadsRunEachKeyOnceOnOneSqliteFile() {
        try (TestDatabase file = Database.SQLITE.create()) {
            assertEachKeyRunsOnce(List.of(file.url()), file);
        }
    }

    private static void assertEachKeyRunsOnce(List<String> storeUrls, TestDatabase ledger) {
        assertThat(JVMS).as("a JVM for each store").hasSizeGreaterThanOrEqualTo(storeUrls.size());
        // No unique index: a second execution has to show.
        ledger.execute("CREATE TABLE executions (race_key VARCHAR(20), answer VARCHAR(60))");

        Map<String, List<String>> outputs = race(storeUrls, ledger.url());

        assertThat(ledger.queryLong("SELECT COUNT(*) FROM executions")).isEqualTo(KEYS);
        Map<String, String> executed = executions(ledger);
        assertThat(executed).hasSize(KEYS);
        Map<String, Long> oneAnswerPerThread = new HashMap<>();
        executed.forEach((key, answer) -> oneAnswerPerThread.put(key + " " + answer, (long) Racer.THREADS));
        outputs.forEach((jvm, output) -> {
            assertThat(after("error ", output)).as("errors in JVM %s", jvm).isEmpty();
            assertThat(after("answer ", output).collect(Collectors.groupingBy(line -> line, Collectors.counting())))
                    .as("answers in JVM %s", jvm)
                    .isEqualTo(oneAnswerPerThread);
            assertThat(after("busy ", output).map(executed::get))
                    .as("JVM %s met a key while another JVM was running it", jvm)
                    .anyMatch(answer -> !answer.startsWith(jvm + "/"));
        });
    }

    private static Map<String, List<String>> race(List<String> storeUrls, String ledgerUrl) {
        Map<String, ChildJvm> racers = new HashMap<>();
        try {
            for (String jvm : JVMS) {
                String storeUrl = storeUrls.get(racers.size() % storeUrls.size());
                racers.put(jvm, ChildJvm.start(Racer.class, jvm, storeUrl, ledgerUrl));
            }
            racers.values().forEach(racer -> racer.awaitLine("ready"));
            for (int first = 0; first < KEYS; first += KEYS_PER_ROUND) {
                String keys = IntStream.range(first, first + KEYS_PER_ROUND)
                        .mapToObj(i -> "key-" + i)
                        .collect(Collectors.joining(" "));
                racers.values().forEach(racer -> racer.send(keys));
                racers.values().forEach(racer -> racer.awaitLine("ready"));
            }
            return JVMS.stream()
                    .collect(Collectors.toMap(jvm -> jvm, jvm -> racers.get(jvm).lines()));
        } finally {
            racers.values().forEach(ChildJvm::close);
        }
    }

    private static Map<String, String> executions(TestDatabase ledger) {
        return Jdbi.create(ledger.url())
                .withHandle(handle -> handle.select("SELECT race_key, answer FROM executions")
                        .map((row, context) -> Map.entry(row.getString(1), row.getString(2)))
                        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    private static Stream<String> after(String prefix, List<String> lines) {
        return lines.stream().filter(line -> line.startsWith(prefix)).map(line -> line.substring(prefix.length()));
    }
}
