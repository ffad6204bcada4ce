package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.systemtests.Cell.Mode;
import dev.onceguard.testkit.CrashCheck;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** CrashCheck finds in the {@link Shop} what {@link CrashMatrixTest} finds with real processes, as the docs' table has it. */
@ParameterizedClass
@EnumSource(names = {"H2", "MYSQL_9", "POSTGRES"})
class SimulatedCrashMatrixTest {

    private static final Map<String, String> POINTS = Map.of(
            "The claim", "the claim",
            "The provider's call", "Provider.charge",
            "The step is stored", "storing a step",
            "The order's insert", "INSERT INTO orders",
            "The order's commit", "the commit",
            "The record's completion", "storing the result");

    @Parameter
    Database server;

    private TestDatabase database;
    private Shop shop;

    @BeforeEach
    void openTheShop() {
        database = server.create();
        shop = new Shop(database.url(), Duration.ofSeconds(30));
        shop.createTables();
    }

    @AfterEach
    void closeIt() {
        shop.close();
        database.close();
    }

    @Test
    void leaseModeFailsInJustTheCellsThatSayTwo() throws IOException {
        List<String> doubled = new ArrayList<>();
        for (String line :
                Files.readAllLines(Path.of(System.getProperty("onceguard.root"), "docs", "transactions.md"))) {
            String[] row = line.split("\\s*\\|\\s*", -1);
            if (row.length == 7 && POINTS.containsKey(row[1])) {
                if (row[4].contains("2")) {
                    doubled.add("A crash after " + POINTS.get(row[1]));
                }
                if (row[5].contains("2")) {
                    doubled.add("A long pause after " + POINTS.get(row[1]));
                }
            }
        }

        assertThat(check(Mode.LEASE).failures())
                .map(schedule -> schedule.replaceAll(" \\(Shop.java:\\d+\\)", ""))
                .filteredOn(schedule -> schedule.matches("A (crash|long pause) after .*"))
                .hasSize(4)
                .containsExactlyInAnyOrderElementsOf(doubled);
    }

    @Test
    void joinedModePasses() {
        assertThat(check(Mode.JOINED).toString()).startsWith("All 39 schedules pass");
    }

    @Test
    void completeInPasses() {
        assertThat(check(Mode.COMPLETE_IN).toString()).startsWith("All 53 schedules pass");
    }

    private CrashCheck.Report check(Mode mode) {
        Cell cell = new Cell(mode, Cell.Point.CLAIM);
        return CrashCheck.builder()
                .setUp(shop::emptyTables)
                .call(node -> new Shop(shop, node).placeOrder(cell, point -> {}))
                .observe(() -> List.of(
                        shop.orders(cell).size(),
                        Set.copyOf(shop.providerCalls(cell)).size()))
                .build()
                .run();
    }
}
