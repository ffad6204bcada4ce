-- A listings site's concerts. This runs on MySQL, and on H2 with MODE=MySQL in its URL.

CREATE TABLE artists (
    -- Other tables point at a number, so a name can be corrected in one place.
    id   BIGINT       NOT NULL AUTO_INCREMENT PRIMARY KEY,
    -- The name in lower case, with single spaces. Feeds differ in both, and whether a database ignores case
    -- depends on its collation, so the loader settles it.
    slug VARCHAR(100) NOT NULL,
    -- For display: the spelling of the feed that was loaded last.
    name VARCHAR(100) NOT NULL,
    CONSTRAINT artists_natural_key UNIQUE (slug)
);

CREATE TABLE venues (
    id   BIGINT       NOT NULL AUTO_INCREMENT PRIMARY KEY,
    -- Made from the name and the city, because two cities can each have a hall of one name.
    slug VARCHAR(200) NOT NULL,
    name VARCHAR(100) NOT NULL,
    city VARCHAR(100) NOT NULL,
    CONSTRAINT venues_natural_key UNIQUE (slug)
);

CREATE TABLE events (
    -- Links and orders point here. It is not the show's identity: no feed knows it.
    id         BIGINT        NOT NULL AUTO_INCREMENT PRIMARY KEY,
    -- Each part of the key is NOT NULL, because a unique index lets in any number of rows with a NULL.
    artist_id  BIGINT        NOT NULL,
    venue_id   BIGINT        NOT NULL,
    -- In UTC, so that 20:00 in Berlin and 14:00 in New York are one value. With the time of day, so that a matinee
    -- and an evening show are two. DATETIME, because MySQL's TIMESTAMP follows the session's zone and ends in 2038.
    starts_at  DATETIME      NOT NULL,
    -- In euros. It can change while the show stays the same, so it is outside the key. NULL until it is announced.
    price      DECIMAL(7, 2),
    -- This index is what makes a duplicate impossible. A check in Java cannot: two workers can both pass it.
    -- The artist comes first, so it also serves an artist's page.
    CONSTRAINT events_natural_key UNIQUE (artist_id, venue_id, starts_at),
    -- No ON DELETE CASCADE: removing an artist by mistake must not take the shows along.
    CONSTRAINT events_artist FOREIGN KEY (artist_id) REFERENCES artists (id),
    CONSTRAINT events_venue FOREIGN KEY (venue_id) REFERENCES venues (id)
);
