package dev.onceguard.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DocsTest {

    private static final Path ROOT = Path.of(System.getProperty("onceguard.root"));

    @ParameterizedTest
    @CsvSource({"java, .java", "kotlin, .kt"})
    void everyBlockIsCodeOfTheRepository(String language, String suffix) throws IOException {
        Pattern fenced = Pattern.compile("```" + language + "\\R(.*?)```", Pattern.DOTALL);
        List<String> sources = new ArrayList<>();
        for (Path source : filesUnder(ROOT, suffix)) {
            sources.add(normalized(Files.readString(source)));
        }
        List<Path> pages = new ArrayList<>(filesUnder(ROOT.resolve("docs"), ".md"));
        pages.add(ROOT.resolve("README.md"));

        Map<String, Path> blocks = new LinkedHashMap<>();
        for (Path page : pages) {
            fenced.matcher(Files.readString(page))
                    .results()
                    .forEach(block -> blocks.put(normalized(block.group(1)), ROOT.relativize(page)));
        }

        assertThat(blocks).isNotEmpty();
        blocks.keySet().removeIf(block -> sources.stream().anyMatch(source -> source.contains(block)));
        assertThat(blocks)
                .as("Blocks that are in no %s file, and their pages", suffix)
                .isEmpty();
    }

    private static List<Path> filesUnder(Path folder, String suffix) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            return files.filter(file -> file.toString().endsWith(suffix)).toList();
        }
    }

    /** Framed by line ends, so that only whole lines match. */
    private static String normalized(String code) {
        return code.lines()
                .map(String::strip)
                .filter(line -> !line.isEmpty() && !line.startsWith("import "))
                .collect(Collectors.joining("\n", "\n", "\n"));
    }
}
