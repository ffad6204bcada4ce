package dev.onceguard.servlet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import java.time.Duration;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs a test on each container, with a store of its own. */
@ParameterizedClass
@EnumSource(Container.class)
abstract class FilterFixture {
    final WatchedStore store = new WatchedStore();
    final IdempotencyGuard.Builder guard = IdempotencyGuard.builder(store).maxRunTime(Duration.ZERO);

    @Parameter
    Container container;

    IdempotencyFilter.Builder filter() {
        return IdempotencyFilter.builder(guard.build())
                .scope(request -> IdempotencyScope.of(request.getHeader("Caller")));
    }

    Site serve(Handler handler) throws Exception {
        return serve(filter(), handler);
    }

    Site serve(IdempotencyFilter.Builder filter, Handler handler) throws Exception {
        return new Site(container, handler).guardedBy(filter.build(), Mapping.REQUEST_AND_ASYNC);
    }

    static void assertRan(Answer answer) {
        assertThat(answer.status()).as("%s", answer).isBetween(200, 299);
        assertThat(answer.replayed()).as("%s", answer).isFalse();
    }

    static void assertReplayed(Answer answer) {
        assertThat(answer.replayed()).as("%s", answer).isTrue();
    }

    static void assertMismatch(Answer answer) {
        assertProblem(answer, 422, "payload-mismatch");
    }

    static void assertProblem(Answer answer, int status, String type) {
        assertThat(answer.status()).as("%s", answer).isEqualTo(status);
        assertThat(answer.header("Content-Type")).startsWith("application/problem+json");
        assertThat(answer.text()).contains("\"urn:onceguard:" + type + "\"").containsPattern("\"status\": ?" + status);
        assertThat(answer.headers().containsKey("Retry-After"))
                .as("%s", answer)
                .isEqualTo(status == 409 || status == 503);
    }
}
