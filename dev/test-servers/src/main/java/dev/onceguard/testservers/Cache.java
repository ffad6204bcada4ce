package dev.onceguard.testservers;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;

/** Folders that are filled once and shared by all builds. */
final class Cache {
    static final Cache USER = new Cache(Path.of(System.getProperty("user.home"), ".cache", "onceguard"));

    /** For programs that root runs under another account, which cannot enter root's home. */
    static final Cache SYSTEM = new Cache(Path.of("/var/cache/onceguard"));

    interface Filler {
        void fill(Path absentFolder) throws IOException, NotInstalledException;
    }

    private final Path root;

    Cache(Path root) {
        this.root = root;
    }

    /** Synchronized because a file lock only keeps out other processes. */
    synchronized Path folder(String name, Filler filler) throws IOException, NotInstalledException {
        Path folder = Files.createDirectories(root).resolve(name);
        // A marker, not a rename: installed programs have their own path compiled in.
        Path marker = folder.resolve(".installed");
        try (FileChannel channel = FileChannel.open(root.resolve(name + ".lock"), CREATE, WRITE);
                FileLock ignored = channel.lock()) {
            if (!Files.exists(marker)) {
                Folders.delete(folder);
                filler.fill(folder);
                Files.createFile(marker);
            }
        }
        return folder;
    }
}
