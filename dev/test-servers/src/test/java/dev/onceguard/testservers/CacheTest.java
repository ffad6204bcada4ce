package dev.onceguard.testservers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CacheTest {
    @Test
    void halfFinishedFolderIsFilledAgainAndAFinishedOneIsNot(@TempDir Path root) throws Exception {
        Cache cache = new Cache(root);
        assertThatThrownBy(() -> cache.folder("tool", folder -> {
                    Files.createDirectories(folder.resolve("half"));
                    throw new IOException("disk full");
                }))
                .hasMessage("disk full");

        cache.folder("tool", folder -> Files.createDirectories(folder.resolve("whole")));
        Path tool = cache.folder("tool", folder -> Files.createDirectories(folder.resolve("again")));

        assertThat(tool.toFile().list()).containsExactlyInAnyOrder("whole", ".installed");
    }
}
