package dev.onceguard.testservers;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LoopbackProcessTest {
    @ParameterizedTest
    @EnumSource
    void serverAndFolderGoWithTheirJvm(Ending ending) {
        try (ChildJvm owner = ChildJvm.start(Owner.class)) {
            Path folder = Path.of(owner.awaitLine("folder ").substring("folder ".length()));
            ProcessHandle server = ProcessHandle.of(
                            Long.parseLong(owner.awaitLine("pid ").substring("pid ".length())))
                    .orElseThrow();
            assertThat(folder).exists();
            assertThat(runs(server)).isTrue();

            switch (ending) {
                case EXIT -> owner.send("exit");
                case SIGKILL -> owner.kill();
            }

            assertThat(Wait.until(() -> !runs(server) && !Files.exists(folder), Duration.ofSeconds(20)))
                    .isTrue();
        }
    }

    /** An orphan that nobody has reaped yet counts as alive, but has no command. */
    private static boolean runs(ProcessHandle process) {
        return process.info().command().isPresent();
    }

    enum Ending {
        EXIT,
        SIGKILL
    }

    static final class Owner {
        public static void main(String[] args) throws IOException {
            LoopbackProcess server = new LoopbackProcess("sleep");
            server.start(List.of("sleep", "60"), () -> true);
            System.out.println("folder " + server.folder());
            ProcessHandle.current()
                    .children()
                    .filter(child -> child.info().command().orElse("").endsWith("sleep"))
                    .forEach(child -> System.out.println("pid " + child.pid()));
            System.in.read();
        }
    }
}
