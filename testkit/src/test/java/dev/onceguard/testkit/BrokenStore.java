package dev.onceguard.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.Removal;
import dev.onceguard.store.Rule;
import dev.onceguard.store.Rule.Decision;
import dev.onceguard.store.StoredRecord;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** The map store with one flaw. */
final class BrokenStore extends MapStore {

    private final InstantSource clock;
    private final Flaw flaw;
    private final CountDownLatch twoHaveChecked = new CountDownLatch(2);

    BrokenStore(InstantSource clock, Flaw flaw) {
        super(clock);
        this.clock = clock;
        this.flaw = flaw;
    }

    @Override
    public ClaimResult claim(Claim claim) {
        StoredRecord found = records.get(claim.id());
        if (flaw == Flaw.CHECK_THEN_WRITE) {
            Decision<ClaimResult> decision = Rule.claim(found, claim, clock.instant());
            awaitSecondCheck();
            decision.write().ifPresent(next -> records.put(next.id(), next));
            return decision.answer();
        }
        if (flaw == Flaw.EXPIRED_COUNTS_UNTIL_PURGED && is(RecordState.COMPLETED, found)) {
            return Rule.claim(found, claim, found.startedAt()).answer();
        }
        boolean ignored = flaw == Flaw.FINGERPRINT_IGNORED_IN_PROGRESS && is(RecordState.IN_PROGRESS, found);
        byte[] fingerprint = ignored ? found.fingerprint() : claim.fingerprint();
        return super.claim(Claim.of(narrowed(claim.owner()), claim.scope(), claim.key(), fingerprint));
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        byte[] kept = switch (flaw) {
            case RESULTS_CUT_AT_64_KIB -> Arrays.copyOf(result, Math.min(result.length, 65_535));
            case RESULTS_AS_TEXT -> new String(result, UTF_8).getBytes(UTF_8);
            default -> result;
        };
        return super.complete(unfencedIf(Flaw.COMPLETE_UNFENCED, owner), kept);
    }

    @Override
    public boolean fail(Ownership owner) {
        StoredRecord found = records.get(owner.id());
        if (flaw == Flaw.FAIL_UNDOES_COMPLETION && is(RecordState.COMPLETED, found)) {
            records.put(
                    owner.id(), found.toBuilder().state(RecordState.IN_PROGRESS).build());
        }
        return super.fail(unfencedIf(Flaw.FAIL_UNFENCED, owner));
    }

    @Override
    public boolean renew(Ownership owner, byte[] steps) {
        boolean erased = flaw == Flaw.RENEW_ERASES_STEPS && steps == null;
        return super.renew(unfencedIf(Flaw.RENEW_UNFENCED, owner), erased ? new byte[0] : steps);
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return super.find(narrowed(id));
    }

    @Override
    public Removal remove(RecordId id) {
        return flaw == Flaw.REMOVE_IGNORES_LEASE && records.remove(id) != null ? Removal.removed() : super.remove(id);
    }

    @Override
    public int purgeExpired(int limit) {
        int purged = super.purgeExpired(flaw == Flaw.PURGE_UNBOUNDED ? Integer.MAX_VALUE : limit);
        if (flaw == Flaw.PURGE_TAKES_LIVE_RECORDS) {
            records.values().removeIf(record -> record.leaseEndsAt().isBefore(clock.instant()));
        }
        return purged;
    }

    @Override
    public List<ClaimResult> claimAll(List<Claim> claims) {
        boolean sorted = flaw == Flaw.BATCH_ANSWERS_IN_ID_ORDER;
        return super.claimAll(
                sorted ? claims.stream().sorted(Comparator.comparing(Claim::id)).toList() : claims);
    }

    private Ownership unfencedIf(Flaw unfenced, Ownership owner) {
        StoredRecord found = records.get(owner.id());
        return flaw == unfenced && found != null
                ? Ownership.of(owner.id(), found.token(), owner.lease(), owner.retention())
                : narrowed(owner);
    }

    private Ownership narrowed(Ownership owner) {
        long token = flaw == Flaw.TOKENS_OF_32_BITS ? (int) owner.token() : owner.token();
        return Ownership.of(narrowed(owner.id()), token, owner.lease(), owner.retention());
    }

    private RecordId narrowed(RecordId id) {
        byte[] bytes = id.bytes();
        for (int i = 0; i < bytes.length; i++) {
            if (flaw == Flaw.CASE_FOLDED_IDS && bytes[i] >= 'A' && bytes[i] <= 'Z') {
                bytes[i] = (byte) Character.toLowerCase(bytes[i]);
            } else if (flaw == Flaw.HALF_IDS && i >= 16) {
                bytes[i] = 0;
            }
        }
        return RecordId.of(bytes);
    }

    /** Stands for the round trip between check and write, so that the race is lost on every run. */
    private void awaitSecondCheck() {
        twoHaveChecked.countDown();
        try {
            if (!twoHaveChecked.await(1, TimeUnit.MINUTES)) {
                throw new IllegalStateException("No second claim came");
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static boolean is(RecordState state, StoredRecord found) {
        return found != null && found.state() == state;
    }
}
