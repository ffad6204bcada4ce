package dev.onceguard.testservers;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Unpacks Debian's packages into the cache, which needs no root and starts no service. */
final class Debian {
    private static final String SCRIPT = """
            set -e
            cd "$1"
            apt-get download $2
            for package in *.deb; do dpkg -x "$package" .; rm "$package"; done
            """;

    private Debian() {}

    /** Returns the folder that holds the packages' {@code usr}. */
    static Path unpack(String name, String packages) throws IOException, NotInstalledException {
        return Cache.USER.folder(name, folder -> {
            Files.createDirectories(folder);
            Path log = Path.of(folder + ".log");
            try {
                Commands.run(List.of("/bin/sh", "-c", SCRIPT, "unpack", folder.toString(), packages), log);
            } catch (IOException e) {
                throw new NotInstalledException("apt-get could not download " + name + ", see " + log);
            }
        });
    }
}
