package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.Channel;
import dev.onceguard.spring.internal.SetupException;
import java.io.Writer;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Lazy;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.listener.adapter.JmsResponse;
import org.springframework.scheduling.annotation.Async;
import org.springframework.security.access.prepost.PostAuthorize;
import org.springframework.web.bind.annotation.PostMapping;
import reactor.core.publisher.Mono;

/** Each wrong annotation stops the application, with a message that says what is wrong. */
@SuppressWarnings({"UnusedMethod", "UnusedVariable"})
class MistakesTest {

    record Order(String id) {}

    static class NoKey {
        @Idempotent(scope = "'a'")
        void run(String id) {}
    }

    static class NoScope {
        @Idempotent(key = "#id")
        void run(String id) {}
    }

    static class UnknownVariable {
        @Idempotent(key = "#di", scope = "'a'")
        void run(String id) {}
    }

    static class UnknownProperty {
        @Idempotent(key = "#order.di", scope = "'a'")
        void run(Order order) {}
    }

    static class BareWord {
        @Idempotent(key = "#id", scope = "shared")
        void run(String id) {}
    }

    static class BadSyntax {
        @Idempotent(key = "#id +", scope = "'a'")
        void run(String id) {}
    }

    static class BadRetention {
        @Idempotent(key = "#id", scope = "'a'", retention = "soon")
        void run(String id) {}
    }

    static class NoRetention {
        @Idempotent(key = "#id", scope = "'a'", retention = "0s")
        void run(String id) {}
    }

    static class Hidden {
        @Idempotent(key = "#id", scope = "'a'")
        private void run(String id) {}
    }

    static class Lazily {
        @Idempotent(key = "#id", scope = "'a'")
        Stream<String> run(String id) {
            return Stream.of();
        }
    }

    static class Replies {
        @Idempotent(key = "#id", scope = "'a'")
        JmsResponse<String> run(String id) {
            return JmsResponse.forQueue(id, "replies");
        }
    }

    static class NeverSubscribed {
        @JmsListener(destination = "orders")
        @Idempotent(key = "#id")
        Mono<Void> run(String id) {
            return Mono.empty();
        }
    }

    static class UnknownBean {
        @Idempotent(key = "#id", scope = "@tenants.current()")
        void run(String id) {}
    }

    static class WritesResponse {
        @PostMapping
        @Idempotent(key = "#id")
        void run(String id, Writer response) {}
    }

    static class OwnChannel {
        @RabbitListener
        @Idempotent(key = "#id")
        void run(String id, Channel channel) {}
    }

    static class ChecksAfterwards {
        @PostMapping
        @PostAuthorize("returnObject == authentication.name")
        @Idempotent
        String run() {
            return "ann";
        }
    }

    @Lazy
    static class LazyBean {
        @Idempotent
        void run() {}
    }

    static class Overloaded {
        @Idempotent(key = "#id", scope = "'a'")
        void run(String id) {}

        @Idempotent(key = "#id", scope = "'a'")
        void run(long id) {}
    }

    static class HiddenPoint {
        @RecoveryPoint
        private void run() {}
    }

    static class LaterPoint {
        @RecoveryPoint
        CompletableFuture<String> run() {
            return new CompletableFuture<>();
        }
    }

    static class AbstractPoint {
        @RecoveryPoint
        Runnable run() {
            return () -> {};
        }
    }

    static class BackgroundPoint {
        @Async
        @RecoveryPoint
        void run() {}
    }

    static class RepeatedPoint {
        @RecoveryPoint
        @SafeToRepeat
        void run() {}
    }

    @ParameterizedTest
    @CsvSource({
        "HiddenPoint, private",
        "LaterPoint, after the method has returned",
        "AbstractPoint, could never replay",
        "BackgroundPoint, after the method has returned",
        "RepeatedPoint, says the opposite",
        "NoKey, has no key",
        "NoScope, has no scope",
        "UnknownVariable, #di is not a parameter",
        "UnknownProperty, Order has no property",
        "BareWord, single quotes",
        "BadSyntax, is not valid",
        "BadRetention, soon",
        "NoRetention, retention must be",
        "Hidden, private",
        "Lazily, cannot store a Stream",
        "Replies, cannot store a JmsResponse",
        "NeverSubscribed, does not subscribe to a Mono",
        "UnknownBean, tenants",
        "WritesResponse, would not store what it writes",
        "OwnChannel, Channel",
        "ChecksAfterwards, cannot check again",
        "LazyBean, has no key",
        "Overloaded, replay the other"
    })
    void failsAtStartUp(String bean, String message) throws Exception {
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
                .withPropertyValues("onceguard.store=memory")
                .withBean(Class.forName(MistakesTest.class.getName() + "$" + bean))
                .run(context -> assertThat(new SetupException.Analyzer()
                                .analyze(context.getStartupFailure())
                                .getDescription())
                        .contains(bean + ".run()", message));
    }
}
