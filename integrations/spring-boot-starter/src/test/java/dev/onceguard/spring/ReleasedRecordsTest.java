package dev.onceguard.spring;

import static dev.onceguard.spring.ReleasedApplication.FIRST_AMOUNT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.onceguard.PayloadMismatchException;
import dev.onceguard.spring.ReleasedApplication.Call;
import dev.onceguard.spring.ReleasedApplication.Receipt;
import java.time.LocalDate;
import java.util.List;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;

/** Retries what the first release's starter recorded. The fixtures never change: a later starter has to match and read them. */
class ReleasedRecordsTest {

    private static final Receipt RECEIPT = new Receipt("o1", FIRST_AMOUNT, LocalDate.of(2025, 1, 31));
    private static final String JSON = "{\"id\":\"o1\",\"cents\":450,\"due\":\"2025-01-31\"}";

    private static App app;

    @BeforeAll
    static void start() {
        app = ReleasedApplication.start();
        new ResourceDatabasePopulator(new ClassPathResource("released-records.sql"))
                .execute(app.bean(DataSource.class));
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    static Stream<Arguments> answers() {
        return Stream.of(
                arguments("value", RECEIPT),
                arguments("list", List.of(RECEIPT)),
                arguments("null", null),
                arguments("void", null),
                arguments("future", RECEIPT),
                arguments("expression", RECEIPT),
                arguments("failed", "attempt 2, same key true"),
                arguments("listener", RECEIPT),
                arguments("record", "cents=450"),
                arguments("json", "201 /orders/o1 replayed " + JSON),
                arguments("text", "200 replayed got {\"cents\": 450}"),
                arguments("header", "200 replayed 450 from main"),
                arguments("failed request", "200 attempt 2, same key true"),
                arguments("argument", "200 replayed " + JSON),
                arguments("entity", "201 /orders/o1 replayed " + JSON),
                arguments("committed", "200 replayed " + JSON));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("answers")
    void aRetryGetsTheFirstAnswerAndAnotherPayloadIsRefused(String name, Object answer) throws Exception {
        Call call = ReleasedApplication.calls().get(name);
        ReleasedApplication.RUNS.clear();

        assertRefusesAnotherPayload(call);
        assertThat(call.with(app, FIRST_AMOUNT)).isEqualTo(answer);
        assertRefusesAnotherPayload(call);

        assertThat(ReleasedApplication.RUNS).isEmpty();
    }

    private static void assertRefusesAnotherPayload(Call call) {
        Object[] answer = {null};
        Throwable thrown = catchThrowable(() -> answer[0] = call.with(app, FIRST_AMOUNT + 1));
        if (thrown == null) {
            assertThat(answer[0]).asString().startsWith("422 ");
        } else {
            assertThat(NestedExceptionUtils.getMostSpecificCause(thrown)).isInstanceOf(PayloadMismatchException.class);
        }
    }
}
