package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.io.InputStream;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

/** What can never be compared or replayed stops the start-up. */
class UnfitTypesTest {

    private final ApplicationContextRunner node = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
            .withPropertyValues("onceguard.store=memory");

    interface Open {}

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
    @JsonSubTypes(@JsonSubTypes.Type(Known.class))
    interface Typed {}

    record Known(int cents) implements Typed {}

    static class Unmakeable {
        final transient Object lock = new Object();

        Unmakeable(int one, int other) {}

        Unmakeable(String one, String other) {}
    }

    record Upload(List<InputStream> files) {}

    static class AbstractResult {
        @Idempotent(key = "#key", scope = "'shared'")
        CompletableFuture<List<Open>> run(String key) {
            return null;
        }
    }

    static class UnmakeableResult {
        @Idempotent(key = "#key", scope = "'shared'")
        Unmakeable run(String key) {
            return null;
        }
    }

    static class StreamInArgument {
        @Idempotent(key = "#key", scope = "'shared'")
        void run(String key, Upload upload) {}
    }

    static class FunctionAsArgument {
        @Idempotent(key = "#key", scope = "'shared'")
        void run(String key, Supplier<String> work) {}
    }

    static class Mended {
        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "#upload.files.size()")
        Typed run(String key, Upload upload, int cents) {
            return new Known(cents);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "AbstractResult, UnfitTypesTest$Open cannot be read back, sealed type",
        "UnmakeableResult, UnfitTypesTest$Unmakeable cannot be read back, sealed type",
        "StreamInArgument, cannot compare a java.io.InputStream, fingerprint =",
        "FunctionAsArgument, cannot compare a java.util.function.Supplier, fingerprint ="
    })
    void theMessageNamesTheTypeAndTheRemedy(String bean, String problem, String remedy) throws Exception {
        node.withBean(Class.forName(getClass().getName() + "$" + bean))
                .run(context ->
                        assertThat(context).getFailure().hasMessageContainingAll(bean + ".run()", problem, remedy));
    }

    @Test
    void typeInformationAndAFingerprintMendThem() {
        node.withBean(Mended.class).run(context -> {
            context.getBean(Mended.class).run("k", new Upload(List.of()), 1);

            assertThat(context.getBean(Mended.class).run("k", new Upload(List.of()), 2))
                    .isEqualTo(new Known(1));
        });
    }
}
