package dev.onceguard.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.onceguard.ResultCodec;
import java.io.File;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OneJacksonTest {

    private static final String APPLICATION = """
            package app;
            import dev.onceguard.json.*;
            public class Main {
                public static void main(String[] args) throws Exception {
                    var codec = CODEC.of(new JACKSON.databind.ObjectMapper(), String.class);
                    System.out.print(codec.decode(codec.encode("ok")) + JsonFingerprint.create().of("[1.0]".getBytes()));
                }
            }
            """;

    @TempDir
    Path directory;

    @ParameterizedTest
    @CsvSource({"com.fasterxml.jackson, Jackson2Codec", "tools.jackson, Jackson3Codec"})
    void applicationCompilesAndRunsWithOneJackson(String jackson, String codec) throws Exception {
        String ours = path(ResultCodec.class, JsonFingerprint.class);
        String theirs = path(
                JsonTypeInfo.class,
                Class.forName(jackson + ".core.JsonParser"),
                Class.forName(jackson + ".databind.ObjectMapper"));
        String both = ours + File.pathSeparator + theirs;
        String main = write("Main.java", APPLICATION.replace("CODEC", codec).replace("JACKSON", jackson));
        String module = write(
                "module-info.java", "module app { requires dev.onceguard.json; requires " + jackson + ".databind; }");
        String out = directory.resolve("classes").toString();

        compile("-d", out, "-cp", both, main);
        assertRuns("-cp", both + File.pathSeparator + out, "app.Main");
        assertRuns(
                "-p",
                ours,
                "--add-modules",
                "dev.onceguard.json",
                "-cp",
                theirs + File.pathSeparator + out,
                "app.Main");
        compile("-d", out, "-p", both, main, module);
        assertRuns("-p", both + File.pathSeparator + out, "-m", "app/app.Main");
    }

    @Test
    void withoutJacksonTheErrorSaysWhatToAdd() throws Exception {
        URL[] ours = {location(ResultCodec.class), location(JsonFingerprint.class)};
        try (URLClassLoader loader = new URLClassLoader(ours, ClassLoader.getPlatformClassLoader())) {
            Class<?> fingerprint = loader.loadClass(JsonFingerprint.class.getName());
            assertThatThrownBy(() -> fingerprint.getMethod("create").invoke(null))
                    .cause()
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContaining("jackson-core");
        }
    }

    private static void compile(String... arguments) {
        assertThat(ToolProvider.findFirst("javac").orElseThrow().run(System.out, System.err, arguments))
                .isZero();
    }

    private void assertRuns(String... arguments) throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Path output = directory.resolve("output");
        Path errors = directory.resolve("errors");
        Process process = new ProcessBuilder(
                        Stream.concat(Stream.of(java, "-XX:TieredStopAtLevel=1"), Stream.of(arguments))
                                .toList())
                .redirectOutput(output.toFile())
                .redirectError(errors.toFile())
                .start();
        try {
            assertThat(process.waitFor(1, TimeUnit.MINUTES)).isTrue();
        } finally {
            process.destroyForcibly();
        }
        assertThat(Files.readString(output))
                .as(Files.readString(errors))
                .isEqualTo("ok" + JsonFingerprint.create().of("[1]".getBytes(UTF_8)));
    }

    private String write(String name, String source) throws Exception {
        return Files.writeString(directory.resolve(name), source).toString();
    }

    private static String path(Class<?>... classes) {
        return Stream.of(classes)
                .map(type -> Path.of(URI.create(location(type).toString())).toString())
                .collect(joining(File.pathSeparator));
    }

    private static URL location(Class<?> type) {
        return type.getProtectionDomain().getCodeSource().getLocation();
    }
}
