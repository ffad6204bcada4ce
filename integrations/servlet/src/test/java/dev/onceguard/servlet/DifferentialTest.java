package dev.onceguard.servlet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.httpcontract.Answer;
import dev.onceguard.httpcontract.Connection;
import dev.onceguard.httpcontract.WatchedStore;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Serves each scenario with and without the filter, on each container. */
class DifferentialTest {
    private static final String[] OF_ONE_EXCHANGE = {
        "Date", "Connection", "Content-Length", "Transfer-Encoding", "Set-Cookie", "Idempotent-Replayed"
    };

    @TestFactory
    Stream<DynamicTest> theFirstAnswerIsTheBareContainersAndIsRecordedBeforeItEndsAndTheRetryMatchesIt() {
        return Stream.of(
                        compare(Reading.scenarios(), Mapping.REQUEST_AND_ASYNC),
                        compare(Writing.scenarios(), Mapping.EVERY_DISPATCH),
                        compare(Neighbours.scenarios(), Mapping.REQUEST_AND_ASYNC),
                        compare(Dispatching.timeouts(), Mapping.REQUEST_AND_ASYNC),
                        compare(Dispatching.scenarios(), Mapping.values()))
                .flatMap(Function.identity());
    }

    private static Stream<DynamicTest> compare(Stream<Scenario> scenarios, Mapping... mappings) {
        return scenarios.flatMap(scenario -> Stream.of(Container.values())
                .flatMap(container -> Stream.of(mappings)
                        .map(mapping -> dynamicTest(
                                container + ", " + mapping + ": " + scenario.name(),
                                () -> compare(scenario, container, mapping)))));
    }

    private static void compare(Scenario scenario, Container container, Mapping mapping) throws Exception {
        String name = container + ", " + mapping + ": " + scenario.name();
        Answer bare = scenario.on(container).send(scenario.request());

        WatchedStore store = new WatchedStore();
        AtomicBoolean dispatchedPastTheFilter = new AtomicBoolean();
        Filter filter = IdempotencyFilter.builder(IdempotencyGuard.of(store))
                .scope(request -> IdempotencyScope.of("ann"))
                .build();
        Site site = new Site(container, (request, response) -> {
                    if (mapping == Mapping.REQUEST_ALONE && request.getDispatcherType() == DispatcherType.ASYNC) {
                        dispatchedPastTheFilter.set(true);
                    }
                    scenario.handler().handle(request, response);
                })
                .between(scenario.outer(), scenario.inner())
                .guardedBy(filter, mapping);

        Answer first;
        Answer beforeTheRecord;
        store.hold();
        try (Connection connection = site.open(scenario.request())) {
            connection.readUntil(answer -> answer.whole() || store.isEnding());
            beforeTheRecord = connection.soFar();
            store.release();
            first = connection.answer();
        } finally {
            store.release();
        }
        if (bare.whole()) {
            assertThat(first.without("Date")).as("%s: the first answer", name).isEqualTo(bare.without("Date"));
        } else {
            assertThat(first.whole()).as("%s: %s is cut short", name, first).isFalse();
        }
        if (dispatchedPastTheFilter.get()) {
            store.awaitEnd();
        } else {
            assertThat(beforeTheRecord.whole())
                    .as("%s: the client had it all before the record", name)
                    .isFalse();
        }
        assertRetry(name, scenario.retry(), first, site.send(scenario.request()), site.runs());
    }

    private static void assertRetry(String name, Scenario.Retry expected, Answer first, Answer retry, int runs) {
        assertThat(runs)
                .as("%s: runs, when the retry got %s", name, retry)
                .isEqualTo(expected == Scenario.Retry.RUNS_AGAIN ? 2 : 1);
        if (expected == Scenario.Retry.IS_GONE) {
            assertThat(retry.status()).as("%s: the retry", name).isEqualTo(410);
        } else if (first.whole()) {
            assertThat(retry.without(OF_ONE_EXCHANGE))
                    .as("%s: the retry", name)
                    .isEqualTo(first.without(OF_ONE_EXCHANGE));
            assertThat(retry.replayed())
                    .as("%s: marked as a replay", name)
                    .isEqualTo(expected == Scenario.Retry.REPLAYS);
        }
    }
}
