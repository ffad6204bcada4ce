package dev.onceguard.testservers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class ChildJvmTest {
    @Test
    void pausedChildAnswersOnlyAfterItIsResumed() {
        try (ChildJvm child = ChildJvm.start(Echo.class)) {
            child.send("one");
            assertThat(child.awaitLine("echo")).isEqualTo("echo one");

            child.pause();
            child.send("two");
            assertThat(Wait.until(() -> child.lines().contains("echo two"), Duration.ofMillis(200)))
                    .isFalse();
            child.resume();
            assertThat(child.awaitLine("echo")).isEqualTo("echo two");
        }
    }

    @Test
    void waitingOnAKilledChildFailsWithItsOutput() {
        try (ChildJvm child = ChildJvm.start(Echo.class)) {
            child.send("last words");
            child.awaitLine("echo");
            child.kill();

            assertThat(child.awaitExit()).isEqualTo(128 + 9);
            assertThatThrownBy(() -> child.awaitLine("never")).hasMessageContaining("echo last words");
        }
    }

    static final class Echo {
        public static void main(String[] args) {
            new BufferedReader(new InputStreamReader(System.in, UTF_8))
                    .lines()
                    .forEach(line -> System.out.println("echo " + line));
        }
    }
}
