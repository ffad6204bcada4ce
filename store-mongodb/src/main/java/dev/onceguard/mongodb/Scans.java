package dev.onceguard.mongodb;

import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Filters.exists;
import static com.mongodb.client.model.Filters.gt;
import static com.mongodb.client.model.Filters.lte;
import static com.mongodb.client.model.Filters.ne;
import static com.mongodb.client.model.Filters.or;
import static com.mongodb.client.model.Filters.regex;
import static dev.onceguard.mongodb.Documents.EXPIRES_AT;
import static dev.onceguard.mongodb.Documents.ID;
import static dev.onceguard.mongodb.Documents.IN_PROGRESS;
import static dev.onceguard.mongodb.Documents.IS_COMPLETED;
import static dev.onceguard.mongodb.Documents.IS_UNFINISHED;
import static dev.onceguard.mongodb.Documents.RESULT;
import static dev.onceguard.mongodb.Documents.STARTED_AT;
import static dev.onceguard.mongodb.Documents.STATE;
import static dev.onceguard.mongodb.Write.call;
import static dev.onceguard.mongodb.Write.field;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Accumulators;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.IndexModel;
import com.mongodb.client.model.IndexOptions;
import com.mongodb.client.model.Indexes;
import com.mongodb.client.model.Projections;
import com.mongodb.client.model.Sorts;
import com.mongodb.client.model.Updates;
import dev.onceguard.store.IdempotencyStore.Backlog;
import dev.onceguard.store.IdempotencyStore.Expiries;
import dev.onceguard.store.IdempotencyStore.Stage;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.bson.BsonDocument;
import org.bson.Document;
import org.bson.conversions.Bson;

/** What goes over many records, and the indexes that serve it. It asks for the server's time first, so that an index can be used. */
final class Scans {

    /** How long an expired record that is unfinished waits for a purge, which reports it, before the server drops it. */
    private static final Duration GRACE = Duration.ofDays(1);

    private static final Duration INDEX_BUILD = Duration.ofMinutes(1);
    private static final int PAGE = 2_000;

    private final Commands commands;
    private final MongoCollection<BsonDocument> records;
    private final Expiries expiries;

    Scans(Commands commands, Expiries expiries) {
        this.commands = commands;
        this.records = commands.records();
        this.expiries = expiries;
    }

    /** A record expires a whole retention after its lease, so neither index can take one that is running. */
    void createIndexes() {
        commands.within(INDEX_BUILD)
                .records()
                .createIndexes(List.of(
                        ttl("completed_expiry", IS_COMPLETED, Duration.ZERO),
                        ttl("unfinished_expiry", IS_UNFINISHED, GRACE)));
    }

    private static IndexModel ttl(String name, Bson which, Duration afterExpiry) {
        return new IndexModel(
                Indexes.ascending(EXPIRES_AT),
                new IndexOptions()
                        .name(name)
                        .partialFilterExpression(which)
                        .expireAfter(afterExpiry.toSeconds(), TimeUnit.SECONDS));
    }

    int purge(int limit) {
        Bson isExpired = lte(EXPIRES_AT, commands.serverTime());
        int purged = 0;
        // One by one, since only that tells which node took a record, and so reports it.
        for (; purged < limit; purged++) {
            Optional<BsonDocument> gone = commands.delete(and(IS_UNFINISHED, isExpired));
            if (gone.isEmpty()) {
                return purged + purgeCompleted(and(IS_COMPLETED, isExpired), limit - purged);
            }
            expiries.add(Documents.recordOf(gone.get()));
            expiries.deliver();
        }
        return purged;
    }

    private int purgeCompleted(Bson isDue, int limit) {
        List<RecordId> ids = records.find(isDue)
                .projection(Projections.include(ID))
                .limit(limit)
                .map(Documents::idOf)
                .into(new ArrayList<>());
        return ids.isEmpty()
                ? 0
                : Math.toIntExact(
                        records.deleteMany(and(Documents.hasAnyId(ids), isDue)).getDeletedCount());
    }

    List<StoredRecord> unfinished(Duration olderThan, int limit) {
        Instant now = commands.serverTime();
        return records.find(and(IS_UNFINISHED, gt(EXPIRES_AT, now), lte(STARTED_AT, now.minus(olderThan))))
                .projection(Projections.exclude(RESULT))
                .sort(Sorts.ascending(STARTED_AT))
                .limit(limit)
                .map(Documents::recordOf)
                .into(new ArrayList<>());
    }

    Backlog backlog() {
        Instant now = commands.serverTime();
        Document stage = call(
                "$cond",
                call("$eq", field(STATE), IN_PROGRESS),
                call(
                        "$cond",
                        call("$gt", field(Documents.LEASE_ENDS_AT), now),
                        Stage.RUNNING.name(),
                        Stage.STALLED.name()),
                call("$cond", field(RESULT), Stage.HALF_DONE.name(), Stage.FAILED.name()));
        List<Bson> pipeline = List.of(
                Aggregates.match(and(IS_UNFINISHED, gt(EXPIRES_AT, now))),
                Aggregates.group(stage, Accumulators.sum("count", 1), Accumulators.min(STARTED_AT, field(STARTED_AT))));
        Backlog backlog = Backlog.empty();
        for (BsonDocument group : records.aggregate(pipeline).into(new ArrayList<>())) {
            backlog = backlog.plus(
                    Stage.valueOf(group.getString(ID).getValue()),
                    group.getNumber("count").longValue(),
                    Duration.between(Documents.instant(group, STARTED_AT), now));
        }
        return backlog;
    }

    /** A range of ids at a time, so that each command fits its deadline in a collection of any size. */
    long erase(byte[] scopePrefix, byte[] replacement) {
        Bson isErasable = and(
                regex(Documents.SCOPE, "^" + HexFormat.of().formatHex(scopePrefix)),
                ne(RESULT, replacement),
                or(exists(RESULT), eq(STATE, IN_PROGRESS)));
        long erased = 0;
        for (Bson rest = Filters.empty(); ; ) {
            BsonDocument last = records.find(rest)
                    .projection(Projections.include(ID))
                    .sort(Sorts.ascending(ID))
                    .skip(PAGE - 1)
                    .first();
            Bson page = last == null ? rest : and(rest, lte(ID, last.getBinary(ID)));
            erased += records.updateMany(and(page, isErasable), Updates.set(RESULT, replacement))
                    .getModifiedCount();
            if (last == null) {
                return erased;
            }
            rest = gt(ID, last.getBinary(ID));
        }
    }
}
