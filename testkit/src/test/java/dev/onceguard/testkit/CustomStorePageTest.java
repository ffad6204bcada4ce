package dev.onceguard.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class CustomStorePageTest {

    private static final Path ROOT = Path.of(System.getProperty("onceguard.root", ".."));
    private static final Path SOURCES = ROOT.resolve("testkit/src/test/java/dev/onceguard/testkit");

    @Test
    void everySnippetIsCompiledCode() throws IOException {
        String code = read(SOURCES.resolve("MapStore.java")) + read(SOURCES.resolve("MapStoreTest.java"));

        List<String> snippets = Pattern.compile("```java(.*?)```")
                .matcher(read(ROOT.resolve("docs/custom-store.md")))
                .results()
                .map(match -> match.group(1).strip())
                .toList();

        assertThat(snippets).isNotEmpty().allSatisfy(snippet -> assertThat(code).contains(snippet));
    }

    private static String read(Path file) throws IOException {
        return Files.readString(file).replaceAll("\\s+", " ");
    }
}
