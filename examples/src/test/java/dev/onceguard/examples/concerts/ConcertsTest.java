package dev.onceguard.examples.concerts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ConcertsTest {

    @ParameterizedTest
    @EnumSource(names = {"H2", "MYSQL_9"})
    void oneShowInTwoTimeZonesIsOneRow(Database product) throws Exception {
        try (TestDatabase database = product.create()) {
            List<String> log = new ArrayList<>();

            String url = product == Database.H2 ? database.url() + ";MODE=MySQL" : database.url();

            Concerts.run(database.pool(settings -> settings.setJdbcUrl(url)), log::add);

            assertThat(log)
                    .containsExactly(
                            "Velvet Pylons, row 0: INSERTED",
                            "Velvet Pylons, row 1: INSERTED",
                            "Moth Arithmetic, row 2: INSERTED",
                            "3 inserted, 0 updated, 0 unchanged, 0 stale, 0 rejected",
                            "VELVET PYLONS, row 0: UNCHANGED",
                            "Moth Arithmetic, row 1: UPDATED",
                            "Tundra Postcards, row 2: INSERTED",
                            "Tundra Postcards, row 3: REJECTED, starts_at is null, and it is part of the key",
                            "1 inserted, 1 updated, 1 unchanged, 0 stale, 1 rejected",
                            "VELVET PYLONS, row 0: UNCHANGED",
                            "Moth Arithmetic, row 1: UNCHANGED",
                            "Tundra Postcards, row 2: UNCHANGED",
                            "Tundra Postcards, row 3: REJECTED, starts_at is null, and it is part of the key",
                            "0 inserted, 0 updated, 3 unchanged, 0 stale, 1 rejected");
            assertThat(database.queryLong("SELECT COUNT(*) FROM events")).isEqualTo(4);
            assertThat(database.queryLong("SELECT COUNT(*) FROM events WHERE starts_at = '2027-05-14 18:00:00'"))
                    .isEqualTo(1);
        }
    }
}
