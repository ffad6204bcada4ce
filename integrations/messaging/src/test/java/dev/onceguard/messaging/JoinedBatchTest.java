package dev.onceguard.messaging;

import static dev.onceguard.message.Disposition.CONFLICT;
import static dev.onceguard.message.Disposition.HANDLED;
import static dev.onceguard.message.Disposition.INVALID;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyScope;
import dev.onceguard.ResultCodec;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.util.List;
import org.jdbi.v3.core.Handle;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A batch whose claims take several rounds, and so several savepoints. A message is a digit for its id, and a payload. */
class JoinedBatchTest {

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "POSTGRES"})
    void everyRoundOfClaimsIsUndoneWhenPoisonIsIsolated(Database kind) {
        try (TestDatabase database = kind.create();
                Billing billing = Billing.createIn(database)) {
            MessageDeduplicator<String> dedup = deduplicatorAfterAFailure(billing);
            assertThatThrownBy(() -> dedup.handle("4 erased", (message, reservation) -> {
                        reservation.step("charge", ResultCodec.string(), key -> "receipt");
                        throw new NumberFormatException();
                    }))
                    .isInstanceOf(NumberFormatException.class);
            billing.guard.eraseResults(IdempotencyScope.of("onceguard.message"));
            List<String> batch = List.of("1 wrong", "1 right", "2 fine", "3 poison", "4 erased");

            List<Disposition> dispositions =
                    billing.jdbi.inTransaction(handle -> dedup.using(billing.store.joining(handle.getConnection()))
                            .handleAll(batch, fresh -> bill(handle, fresh), (message, failure) -> true));

            assertThat(dispositions).containsExactly(CONFLICT, HANDLED, HANDLED, INVALID, INVALID);
            assertThat(billing.rows()).isEqualTo(2);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "POSTGRES"})
    void everyRoundOfClaimsCommitsWithTheHandlersWrites(Database kind) {
        try (TestDatabase database = kind.create();
                Billing billing = Billing.createIn(database)) {
            MessageDeduplicator<String> dedup = deduplicatorAfterAFailure(billing);
            List<String> batch = List.of("1 wrong", "1 right", "2 fine");

            for (Disposition expected : List.of(HANDLED, Disposition.DUPLICATE)) {
                List<Disposition> dispositions =
                        billing.jdbi.inTransaction(handle -> dedup.using(billing.store.joining(handle.getConnection()))
                                .handleAll(batch, fresh -> bill(handle, fresh)));
                assertThat(dispositions).containsExactly(CONFLICT, expected, expected);
            }
            assertThat(billing.rows()).isEqualTo(2);
        }
    }

    private static MessageDeduplicator<String> deduplicatorAfterAFailure(Billing billing) {
        MessageDeduplicator<String> dedup = MessageDeduplicator.<String>builder(billing.guard, "billing")
                .id(message -> message.substring(0, 1))
                .payload(message -> message.getBytes(UTF_8))
                .build();
        assertThatThrownBy(() -> dedup.handle("1 right", (message, reservation) -> {
                    throw new NumberFormatException();
                }))
                .isInstanceOf(NumberFormatException.class);
        return dedup;
    }

    private static void bill(Handle handle, List<String> fresh) {
        fresh.forEach(message -> Billing.bill(handle, message, "batch"));
        if (fresh.contains("3 poison")) {
            throw new NumberFormatException();
        }
    }
}
