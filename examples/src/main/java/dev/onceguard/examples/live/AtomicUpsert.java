package dev.onceguard.examples.live;

import dev.onceguard.upsert.NaturalKeyUpsert;
import java.util.concurrent.Callable;
import javax.sql.DataSource;

/** The unique index decides who inserts. */
final class AtomicUpsert implements Scenario {

    @Override
    public String table() {
        return PREFIX + "indexed";
    }

    @Override
    public String constraints() {
        return ", CONSTRAINT " + PREFIX + "key UNIQUE (artist, venue, starts_at)";
    }

    @Override
    public Callable<String> job(DataSource dataSource, Worker worker) {
        NaturalKeyUpsert<Show> shows = NaturalKeyUpsert.<Show>into(dataSource, table())
                .key("artist", Show::artist)
                .key("venue", Show::venue)
                .key("starts_at", Show::startsAt)
                .build();
        return () -> shows.upsert(Show.CONTESTED).name();
    }
}
