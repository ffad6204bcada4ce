package dev.onceguard.testservers;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Finds Chromium's programs. A missing one is reported like a missing server. */
public final class BrowserPrograms {

    private BrowserPrograms() {}

    public static Path find(String name) {
        return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
                .map(folder -> Path.of(folder, name))
                .filter(Files::isExecutable)
                .findFirst()
                .orElseThrow(
                        () -> NoServerException.skipOrFail(
                                "Put chromium and chromedriver on the PATH (on Debian: apt-get install chromium chromium-driver)."));
    }
}
