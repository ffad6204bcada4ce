package dev.onceguard.examples.concerts;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.onceguard.upsert.NaturalKeyUpsert;
import dev.onceguard.upsert.UpsertReport;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;

/** Loads a feed of listings, as often as you like, and says what became of each. */
final class ConcertLoader {

    private final DataSource dataSource;
    private final Consumer<String> log;

    ConcertLoader(DataSource dataSource, Consumer<String> log) {
        this.dataSource = dataSource;
        this.log = log;
    }

    void createTables() throws IOException {
        try (InputStream schema = requireNonNull(ConcertLoader.class.getResourceAsStream("schema.sql"))) {
            String script = new String(schema.readAllBytes(), UTF_8);
            Jdbi.create(dataSource)
                    .useHandle(handle -> handle.createScript(script).executeAsSeparateStatements());
        }
    }

    void load(List<Listing> feed) {
        Map<String, Long> artistIds = loadArtists(feed);
        Map<String, Long> venueIds = loadVenues(feed);

        NaturalKeyUpsert<Listing> events = NaturalKeyUpsert.<Listing>into(dataSource, "events")
                .key("artist_id", listing -> artistIds.get(listing.artistSlug()))
                .key("venue_id", listing -> venueIds.get(listing.venueSlug()))
                .key("starts_at", Listing::startsAt)
                .value("price", Listing::price)
                .build();
        UpsertReport report =
                events.upsertAll(feed, result -> log.accept(result.row().artist() + ", " + result));
        log.accept(report.toString());
    }

    private Map<String, Long> loadArtists(List<Listing> feed) {
        NaturalKeyUpsert.<Listing>into(dataSource, "artists")
                .key("slug", Listing::artistSlug)
                .value("name", Listing::artist)
                .build()
                .upsertAll(feed);
        return idsBySlug("SELECT slug, id FROM artists");
    }

    private Map<String, Long> loadVenues(List<Listing> feed) {
        NaturalKeyUpsert.<Listing>into(dataSource, "venues")
                .key("slug", Listing::venueSlug)
                .value("name", Listing::venue)
                .value("city", Listing::city)
                .build()
                .upsertAll(feed);
        return idsBySlug("SELECT slug, id FROM venues");
    }

    private Map<String, Long> idsBySlug(String query) {
        return Jdbi.create(dataSource)
                .withHandle(handle -> handle.createQuery(query)
                        .map((row, context) -> Map.entry(row.getString("slug"), row.getLong("id")))
                        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }
}
