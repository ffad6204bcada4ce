package dev.onceguard.examples.concerts;

import java.math.BigDecimal;
import java.time.OffsetDateTime;
import java.util.List;

/** Two made-up feeds, which have two shows in common. */
final class Feeds {

    /** In the venue's own time. */
    static final List<Listing> BOX_OFFICE = List.of(
            listing("Velvet Pylons", "Kiln Hall", "Berlin", "2027-05-14T20:00+02:00", "34.00"),
            listing("Velvet Pylons", "Kiln Hall", "Berlin", "2027-05-15T20:00+02:00", "34.00"),
            listing("Moth Arithmetic", "The Salt Depot", "Lisbon", "2027-06-02T21:30+01:00", "22.50"));

    /** In New York's time, with one new price, one new show, and one that has no date yet. */
    static final List<Listing> RESELLER = List.of(
            listing("VELVET PYLONS", "Kiln Hall", "Berlin", "2027-05-14T14:00-04:00", "34"),
            listing("Moth Arithmetic", "The Salt Depot", "Lisbon", "2027-06-02T16:30-04:00", "25.00"),
            listing("Tundra Postcards", "Kiln Hall", "Berlin", "2027-07-09T13:00-04:00", "18.00"),
            new Listing("Tundra Postcards", "The Salt Depot", "Lisbon", null, null));

    private Feeds() {}

    private static Listing listing(String artist, String venue, String city, String startsAt, String price) {
        return new Listing(artist, venue, city, OffsetDateTime.parse(startsAt), new BigDecimal(price));
    }
}
