package dev.onceguard.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class DemoTest {

    private static final List<String> TOUR = List.of(
            "  First run      order-1, 20 EUR: ran, receipt-1",
            "  Same request   order-1, 20 EUR: replayed receipt-1",
            "  Other payload  order-1, 99 EUR: refused with 422, the key belongs to another payload",
            "  50 threads     order-2, 35 EUR: 1 ran, 49 replayed, all got receipt-2",
            "  Failed run     order-3, 50 EUR: threw \"the bank timed out\"",
            "  Its retry      order-3, 50 EUR: ran, receipt-3 on attempt 2",
            "Charges made: 3");

    @Test
    void showsEveryOutcomeOnTheEmbeddedStore() throws Exception {
        assertShowsTheTour("", "Onceguard on the embedded store");
    }

    @Test
    void showsTheSameTwiceOnOneDatabase() throws Exception {
        try (TestDatabase database = Database.MYSQL_9.create()) {
            assertShowsTheTour(database.url(), "Onceguard on your database");
            assertShowsTheTour(database.url(), "Onceguard on your database");
        }
    }

    @Test
    void badUrlGetsOneLine() throws Exception {
        List<String> lines = new ArrayList<>();

        assertThat(Demo.run("not-a-url", lines::add)).isFalse();
        assertThat(lines)
                .singleElement()
                .asString()
                .hasLineCount(1)
                .startsWith("Cannot use jdbc.url (No suitable driver");
    }

    private static void assertShowsTheTour(String url, String heading) throws Exception {
        List<String> lines = new ArrayList<>();

        assertThat(Demo.run(url, lines::add)).as("%s", lines).isTrue();
        assertThat(lines.get(0)).isEqualTo(heading);
        assertThat(lines.subList(1, lines.size())).isEqualTo(TOUR);
    }
}
