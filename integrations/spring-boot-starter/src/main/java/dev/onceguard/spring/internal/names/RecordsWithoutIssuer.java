package dev.onceguard.spring.internal.names;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import java.time.Duration;
import java.time.Instant;

/**
 * The upgrade of an application with several issuers from the first release, which kept all their keys in the plain scope and
 * noted no issuer. Such a record may be anyone's, so every issuer's retry goes to it rather than run again. While nodes of that
 * release may be about, a key that runs in a longer scope first blocks its place in the plain one, so that they refuse it.
 */
record RecordsWithoutIssuer(Duration retention) {

    private static final Duration LONGEST_UPGRADE = Duration.ofDays(7);

    /** It is no issuer's name, so the first issuer steps aside from it as from any stranger's record. */
    static final String BLOCKED = "blocked";

    /** {@code upgradedAt} is when the first issuer was registered. */
    boolean isInPlainScope(
            Registry registry,
            IdempotencyScope plain,
            IdempotencyScope longer,
            IdempotencyKey key,
            boolean isFirstIssuer,
            Instant upgradedAt) {
        Duration sinceUpgrade = Duration.between(upgradedAt, Instant.now()).minus(LONGEST_UPGRADE);
        // One for the last block, one for a record that it sent aside, and one for that record's retries.
        if (sinceUpgrade.compareTo(retention.multipliedBy(3)) > 0) {
            return isFirstIssuer;
        }
        if (registry.find(longer, key) != null) {
            return false;
        }
        Registry.Entry found = !isFirstIssuer && sinceUpgrade.isNegative()
                ? registry.putIfAbsent(plain, key, BLOCKED, retention)
                : registry.find(plain, key);
        return found == null
                ? isFirstIssuer
                : found.text() == null || found.text().equals(plain.note().orElseThrow());
    }
}
