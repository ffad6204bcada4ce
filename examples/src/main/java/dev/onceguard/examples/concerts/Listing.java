package dev.onceguard.examples.concerts;

import java.math.BigDecimal;
import java.time.OffsetDateTime;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A show, as a feed gives it. */
record Listing(
        String artist,
        String venue,
        String city,
        @Nullable OffsetDateTime startsAt,
        @Nullable BigDecimal price) {

    String artistSlug() {
        return slug(artist);
    }

    String venueSlug() {
        return slug(venue) + ", " + slug(city);
    }

    private static String slug(String name) {
        return name.strip().replaceAll("\\s+", " ").toLowerCase(Locale.ROOT);
    }
}
