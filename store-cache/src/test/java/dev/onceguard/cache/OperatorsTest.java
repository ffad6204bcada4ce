package dev.onceguard.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class OperatorsTest {

    private static final IdempotencyKey KEY = IdempotencyKey.of("k1");

    private final IdempotencyGuard guard = IdempotencyGuard.of(CaffeineIdempotencyStore.create());

    private String pay(String customer, String receipt) {
        return guard.run(
                        IdempotencyScope.of(customer, "pay"),
                        KEY,
                        PayloadFingerprint.none(),
                        ResultCodec.string(),
                        r -> receipt)
                .value();
    }

    @Test
    void erasedCustomerGets410WhileOneWithALongerNameStillReplays() {
        pay("client:4", "first");
        pay("client:42", "first");

        assertThat(guard.eraseResults(IdempotencyScope.of("client:4"))).isEqualTo(1);

        assertThatThrownBy(() -> pay("client:4", "second")).isInstanceOf(ResultUnavailableException.class);
        assertThat(pay("client:42", "second")).isEqualTo("first");
    }

    @Test
    void unfinishedRecordShowsItsScopeAndKey() {
        IdempotencyScope scope = IdempotencyScope.of("client:7", "refund");
        pay("client:42", "first");
        guard.fail(((Outcome.Started) guard.begin(scope, KEY, PayloadFingerprint.none())).reservation());

        assertThat(guard.unfinished(Duration.ZERO, 10)).singleElement().satisfies(record -> {
            assertThat(record.scope()).isEqualTo(scope);
            assertThat(record.key()).isEqualTo(KEY);
        });
    }
}
