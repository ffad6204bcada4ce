package dev.onceguard.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.message.Disposition;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AckPolicyTest {

    @Test
    void failureIsLoggedWithoutThePayloadThatItQuotes() {
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        StreamHandler handler = new StreamHandler(log, new SimpleFormatter());
        Logger logger = Logger.getLogger("dev.onceguard");
        AckPolicy<String> policy = new AckPolicy<>(
                payload -> {
                    throw new IllegalStateException(payload, new IOException(payload));
                },
                null,
                Duration.ofMillis(1),
                Duration.ofMillis(1));

        logger.addHandler(handler);
        policy.settle("s3cret", () -> false, verdict -> {});
        logger.removeHandler(handler);
        handler.flush();

        assertThat(log.toString(Charset.defaultCharset()))
                .contains("IllegalStateException", "IOException")
                .doesNotContain("s3cret");
    }

    @Test
    void onlyWaitingForTheStoreIsNoFaultOfTheMessage() {
        List<AckPolicy.Verdict> verdicts = new ArrayList<>();
        for (Exception failure : List.of(new StoreUnavailableException("down", null), new SQLException("", "25006"))) {
            new AckPolicy<String>(
                            message -> {
                                throw failure;
                            },
                            null,
                            Duration.ofMillis(1),
                            Duration.ofMillis(1))
                    .settle("m1", () -> false, verdicts::add);
        }

        assertThat(verdicts).containsExactly(AckPolicy.Verdict.POSTPONE, AckPolicy.Verdict.HAND_BACK);
    }

    @ParameterizedTest
    @CsvSource({
        "08006, 0, ACKNOWLEDGE",
        "57P03, 0, ACKNOWLEDGE",
        "25006, 0, ACKNOWLEDGE",
        "HY000, 1290, ACKNOWLEDGE",
        "45000, 1644, HAND_BACK",
        "23505, 0, HAND_BACK"
    })
    void anOutageIsWaitedOutAndAFailureOfTheMessageIsNot(String state, int code, AckPolicy.Verdict expected) {
        AtomicInteger tries = new AtomicInteger();
        SQLException error = state.equals("45000")
                ? new SQLTransientConnectionException("", state, code)
                : new SQLException("", state, code);
        List<AckPolicy.Verdict> verdicts = new ArrayList<>();

        new AckPolicy<String>(
                        message -> {
                            if (tries.incrementAndGet() == 1) {
                                throw error;
                            }
                            return Disposition.HANDLED;
                        },
                        null,
                        Duration.ofMinutes(1),
                        Duration.ofMillis(1))
                .settle("m1", () -> false, verdicts::add);

        assertThat(verdicts).containsExactly(expected);
    }
}
