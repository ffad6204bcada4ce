package dev.onceguard.httpcontract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import java.time.Duration;

/** A store for each test, and the assertions on answers. An entry point's own tests may use it too. */
public abstract class HttpFixture {

    static final String LARGE = "0123456789".repeat(10_000);

    protected final WatchedStore store = new WatchedStore();
    protected final IdempotencyGuard.Builder guard =
            IdempotencyGuard.builder(store).maxRunTime(Duration.ZERO);

    public static void assertRan(Answer answer) {
        assertThat(answer.status()).as("%s", answer).isBetween(200, 299);
        assertThat(answer.replayed()).as("%s", answer).isFalse();
    }

    public static void assertReplayed(Answer answer) {
        assertThat(answer.replayed()).as("%s", answer).isTrue();
    }

    public static void assertMismatch(Answer answer) {
        assertProblem(answer, 422, "payload-mismatch");
    }

    public static void assertProblem(Answer answer, int status, String type) {
        assertThat(answer.status()).as("%s", answer).isEqualTo(status);
        assertThat(answer.header("Content-Type")).startsWith("application/problem+json");
        assertThat(answer.text()).contains("\"urn:onceguard:" + type + "\"").containsPattern("\"status\": ?" + status);
        assertThat(answer.headers().containsKey("Retry-After"))
                .as("%s", answer)
                .isEqualTo(status == 409 || status == 503);
    }
}
