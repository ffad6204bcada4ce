package dev.onceguard.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;
import org.junit.jupiter.api.Test;

class AckPolicyTest {

    @Test
    void failureIsLoggedWithoutThePayloadThatItQuotes() {
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        StreamHandler handler = new StreamHandler(log, new SimpleFormatter());
        Logger logger = Logger.getLogger("dev.onceguard.messaging");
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
}
