package dev.onceguard.examples.live;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class LivePageTest {

    private static final String SHOW = "Velvet Pylons Kiln Hall 2027-05-14 18:00:00";

    @Test
    @Timeout(120)
    void everyViewShowsWhatItsRaceLeftInTheTable() throws Exception {
        Path output = Files.createDirectories(Path.of("target", "live-page").toAbsolutePath());
        try (Browser page = new Browser(Files.createTempDirectory(output, "profile"));
                LiveServer server = LiveServer.start("", 0)) {
            page.resize(1280, 1200);
            page.open(server.address());

            next(page, 2);
            assertThat(page.texts(".result")).hasSize(4).containsOnly("no row found");
            assertThat(page.texts("tbody tr")).isEmpty();

            next(page, 2);
            assertThat(page.texts("#upsert .B .wait")).containsExactly("Waiting for the other's lock");
            assertThat(page.texts("#upsert tbody tr")).isEmpty();

            finish(page);
            page.screenshot(output.resolve("side-by-side.png"));
            assertThat(page.texts(".verdict")).containsExactly("Stored twice", "Stored once");
            assertThat(page.texts("#upsert .answer")).containsExactly("INSERTED", "UNCHANGED");

            page.click("#view-upsert");
            assertThat(page.texts("tbody tr")).containsExactly("1 " + SHOW);

            page.click("#view-check");
            page.click("#reset");
            assertThat(page.texts("tbody tr, li")).isEmpty();
            page.click("#play");
            page.await("#play:disabled");
            assertThat(page.texts("tbody tr")).containsExactly("1 " + SHOW, "2 " + SHOW + " duplicate");

            page.click("#view-guard");
            finish(page);
            page.screenshot(output.resolve("guard.png"));
            assertThat(page.texts("tbody tr")).containsExactly("1 " + SHOW);
            assertThat(page.texts(".answer"))
                    .containsExactly(
                            "In progress: come back later", "Ran: ticket sold by A", "Replayed: ticket sold by A");

            page.resize(400, 1400);
            page.click("#view-both");
            page.screenshot(output.resolve("narrow.png"));
            assertThat(page.scrollsSideways()).isFalse();
        }
    }

    private static void next(Browser page, int steps) throws Exception {
        for (int i = 0; i < steps; i++) {
            page.click("#next");
        }
    }

    private static void finish(Browser page) throws Exception {
        for (int i = 0; i < 20 && page.texts("#next:disabled").isEmpty(); i++) {
            page.click("#next");
        }
    }
}
