package dev.onceguard.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** A real feed in two editions: the penalty shoot-outs of martj42/international_results (CC0). */
@ParameterizedClass
@EnumSource(FeedTest.Setup.class)
class ShootoutsTest extends FeedTest {

    private static final Path DATA =
            Path.of(System.getProperty("onceguard.root", "."), "../shared/data/football-shootouts");

    private static List<String[]> edition(String date) throws IOException {
        return rowsOf(Files.readString(DATA.resolve("shootouts-" + date + ".csv")));
    }

    private static List<String[]> rowsOf(String csv) {
        return csv.lines().skip(1).map(line -> line.split(",", -1)).toList();
    }

    private NaturalKeyUpsert<String[]> createShootouts() {
        database.execute(
                "CREATE TABLE shootouts (played_on DATE NOT NULL, home_team VARCHAR(60) NOT NULL, away_team VARCHAR(60) NOT NULL,"
                        + " winner VARCHAR(60), first_shooter VARCHAR(60), PRIMARY KEY (played_on, home_team, away_team))");
        return NaturalKeyUpsert.<String[]>into(pool, "shootouts")
                .key("played_on", row -> LocalDate.parse(row[0]))
                .key("home_team", row -> row[1])
                .key("away_team", row -> row[2])
                .value("winner", row -> row[3])
                .value("first_shooter", row -> row.length < 5 || row[4].isEmpty() ? null : row[4])
                .build();
    }

    /** Made up, with the kinds of change that the real editions have. */
    @Test
    void aLaterEditionAddsAColumnCorrectsARowAndDropsAnother() throws Exception {
        NaturalKeyUpsert<String[]> shootouts = createShootouts();
        List<String[]> first = rowsOf("""
                date,home_team,away_team,winner
                1967-08-22,Norland,Suðurey,Suðurey
                1967-08-22,Suðurey,Norland,Norland
                1971-11-14,Côte d'Azur,Norland,Norland
                1972-05-07,Westmark,Norland,Westmark
                1973-04-21,Eastmark,Norland,Eastmark
                """);
        List<String[]> second = rowsOf("""
                date,home_team,away_team,winner,first_shooter
                1967-08-22,Norland,Suðurey,Suðurey,
                1967-08-22,Suðurey,Norland,Norland,Suðurey
                1971-11-14,Côte d'Azur,Norland,Côte d'Azur,
                1972-05-07,Westmark,Norland,Westmark,
                1973-04-22,Eastmark,Norland,Eastmark,
                """);

        assertThat(shootouts.upsertAll(first)).hasToString("5 inserted, 0 updated, 0 unchanged, 0 stale, 0 rejected");
        assertThat(shootouts.upsertAll(first)).hasToString("0 inserted, 0 updated, 5 unchanged, 0 stale, 0 rejected");
        assertThat(shootouts.upsertAll(second)).hasToString("1 inserted, 2 updated, 2 unchanged, 0 stale, 0 rejected");
        assertThat(
                        column(
                                "SELECT CONCAT(winner, '/', COALESCE(first_shooter, '-')) FROM shootouts ORDER BY played_on, home_team"))
                .containsExactly(
                        "Suðurey/-", "Norland/Suðurey", "Côte d'Azur/-", "Westmark/-", "Eastmark/-", "Eastmark/-");
    }

    @Test
    void countsAreThoseOfTheTwoEditions() throws Exception {
        assumeTrue(Files.isDirectory(DATA), "The public test data is not beside the checkout");
        NaturalKeyUpsert<String[]> shootouts = createShootouts();

        assertThat(shootouts.upsertAll(edition("2022-12-07")))
                .hasToString("513 inserted, 0 updated, 0 unchanged, 0 stale, 0 rejected");
        assertThat(shootouts.upsertAll(edition("2022-12-07")))
                .hasToString("0 inserted, 0 updated, 513 unchanged, 0 stale, 0 rejected");
        assertThat(shootouts.upsertAll(edition("2024-06-12")))
                .hasToString("128 inserted, 188 updated, 321 unchanged, 0 stale, 0 rejected");
        assertThat(database.queryLong("SELECT COUNT(*) FROM shootouts")).isEqualTo(641);
    }
}
