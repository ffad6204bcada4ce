package dev.onceguard.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Removal;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * One seeded run of random calls, each made on the store and on the model.
 *
 * <p>The store's clock may run ahead of the model's, so no call may come near a deadline. Where time is free, it passes
 * in whole ticks and every span ends a quarter of a tick off them. On a real clock a span either outlasts the test or
 * is waited out at once.
 */
final class History {

    private static final int KEYS = 4;

    private final Fixture fixture;
    private final long seed;
    private final boolean timeIsFree;
    private final Random random;
    private final Model model = new Model();
    private final List<RecordId> ids;
    private final List<String> log = new ArrayList<>();
    private boolean deadlineIsNear;

    History(Fixture fixture, long seed, boolean timeIsFree) {
        this.fixture = fixture;
        this.seed = seed;
        this.timeIsFree = timeIsFree;
        random = new Random(seed);
        ids = Stream.generate(() -> fixture.fresh().id()).limit(KEYS).toList();
    }

    void play(int steps) throws Exception {
        try {
            for (int i = 0; i < steps; i++) {
                step();
            }
            ids.forEach(this::compareRecord);
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    "The store left the rule in the history of seed " + seed + ": " + e + "\n" + String.join("\n", log),
                    e);
        }
    }

    private void step() throws Exception {
        RecordId id = ids.get(random.nextInt(KEYS));
        switch (random.nextInt(16)) {
            case 0, 1, 2, 3 -> single("claim", id, (store, attempt) -> show(store.claim(attempt.claim())));
            case 4, 5 -> {
                byte[] result = bytes();
                single(
                        "complete " + Fixture.hex(result),
                        id,
                        (store, attempt) -> store.complete(attempt.owner(), result));
            }
            case 6 -> single("fail", id, (store, attempt) -> store.fail(attempt.owner()));
            case 7, 8 -> {
                byte[] steps = random.nextBoolean() ? bytes() : null;
                single("renew " + Fixture.hex(steps), id, (store, attempt) -> store.renew(attempt.owner(), steps));
            }
            case 9 -> compare("remove key " + ids.indexOf(id), store -> show(store.remove(id)));
            case 10 -> purge(1 + random.nextInt(3));
            case 11 ->
                batch(
                        "claimAll",
                        Attempt::claim,
                        (store, claims) -> BatchContract.each(store.claimAll(claims), this::show));
            case 12 -> ownersBatch();
            default -> {
                if (timeIsFree) {
                    pass(fixture.tick().multipliedBy(1L + random.nextInt(2)));
                }
            }
        }
        if (deadlineIsNear) {
            deadlineIsNear = false;
            pass(fixture.tick().multipliedBy(5).dividedBy(2));
        }
        compareRecord(id);
    }

    private void ownersBatch() {
        switch (random.nextInt(3)) {
            case 0 -> batch("completeAll", Attempt::completion, IdempotencyStore::completeAll);
            case 1 -> batch("failAll", Attempt::owner, IdempotencyStore::failAll);
            default -> batch("renewAll", Attempt::owner, IdempotencyStore::renewAll);
        }
    }

    private void single(String name, RecordId id, BiFunction<IdempotencyStore, Attempt, Object> call) {
        Attempt attempt = attemptAt(id);
        compare(name + " " + show(attempt), store -> call.apply(store, attempt));
    }

    private <T> void batch(String name, Function<Attempt, T> part, BiFunction<IdempotencyStore, List<T>, Object> call) {
        List<RecordId> shuffled = new ArrayList<>(ids);
        Collections.shuffle(shuffled, random);
        List<Attempt> attempts = BatchContract.each(shuffled.subList(0, 1 + random.nextInt(KEYS)), this::attemptAt);
        List<T> parts = BatchContract.each(attempts, part);
        compare(name + " " + BatchContract.each(attempts, this::show), store -> call.apply(store, parts));
    }

    private void purge(int limit) {
        log.add("purgeExpired " + limit);
        int purged = fixture.store().purgeExpired(limit);
        assertTrue(fixture.expiresByItself() || (purged >= 0 && purged <= limit), "purged " + purged);
    }

    private void pass(Duration span) throws Exception {
        log.add(span + " passes");
        fixture.letTimePass(span);
        model.advance(span);
    }

    private void compare(String name, Function<IdempotencyStore, Object> call) {
        Object expected = call.apply(model);
        log.add(name + " -> " + expected);
        assertEquals(expected, call.apply(fixture.store()), name);
    }

    private void compareRecord(RecordId id) {
        assertEquals(
                model.find(id).map(this::show),
                fixture.store().find(id).map(this::show),
                "find key " + ids.indexOf(id));
    }

    /** Mostly the record's owner with its payload, since little else gets past the first check. */
    private Attempt attemptAt(RecordId id) {
        long anyToken = random.nextInt(4);
        long token =
                random.nextBoolean() ? model.find(id).map(StoredRecord::token).orElse(anyToken) : anyToken;
        return new Attempt(id, random.nextInt(8) == 0 ? 1 : 0, token, span(), span());
    }

    private Duration span() {
        if (timeIsFree) {
            return fixture.tick().multipliedBy(1 + 4L * random.nextInt(5)).dividedBy(4);
        }
        boolean brief = random.nextInt(10) == 0;
        deadlineIsNear |= brief;
        return brief ? fixture.tick() : fixture.ages();
    }

    private byte[] bytes() {
        byte[] bytes = new byte[random.nextInt(4)];
        random.nextBytes(bytes);
        return bytes;
    }

    private String show(Attempt attempt) {
        return "(key " + ids.indexOf(attempt.id()) + ", payload " + attempt.payload() + ", token " + attempt.token()
                + ", lease " + attempt.lease() + ", retention " + attempt.retention() + ")";
    }

    private String show(ClaimResult answer) {
        return answer.kind() + " attempt " + answer.attempt() + ", result " + Fixture.hex(answer.result()) + ", left "
                + rounded(answer.leaseLeft());
    }

    private String show(Removal removal) {
        return "removed " + removal.isRemoved() + ", left "
                + removal.leaseLeft().map(this::rounded);
    }

    private String show(StoredRecord record) {
        return Fixture.describeWithoutTimes(record) + ", lease ends at "
                + rounded(Duration.between(record.startedAt(), record.leaseEndsAt())) + ", retention "
                + rounded(Duration.between(record.leaseEndsAt(), record.expiresAt()));
    }

    /** To the nearest unit of which the model's spans are multiples, so that the time the test takes drops out. */
    private Duration rounded(Duration span) {
        Duration unit = timeIsFree ? fixture.tick().dividedBy(4) : fixture.ages();
        return unit.multipliedBy(span.plus(unit.dividedBy(2)).dividedBy(unit));
    }
}
