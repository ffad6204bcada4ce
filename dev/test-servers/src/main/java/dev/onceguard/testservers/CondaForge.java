package dev.onceguard.testservers;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Installs packages from conda-forge into the cache. */
final class CondaForge {
    private CondaForge() {}

    /** Returns the folder that holds the package's {@code bin}. */
    static Path install(Cache cache, String name, String version) throws IOException, NotInstalledException {
        return cache.folder(name + "-" + version, folder -> create(folder, name + "=" + version));
    }

    private static void create(Path folder, String spec) throws NotInstalledException {
        if (!Commands.isOnPath("micromamba")) {
            throw new NotInstalledException("micromamba is not on the PATH");
        }
        Path log = Path.of(folder + ".log");
        try {
            Commands.run(
                    List.of(
                            "micromamba",
                            "create",
                            "--yes",
                            "--prefix",
                            folder.toString(),
                            "--override-channels",
                            "--channel",
                            "conda-forge",
                            spec),
                    log);
        } catch (IOException e) {
            throw new NotInstalledException("micromamba could not install " + spec + ", see " + log);
        }
    }
}
