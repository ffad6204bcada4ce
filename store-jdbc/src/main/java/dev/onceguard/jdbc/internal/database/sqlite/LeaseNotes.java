package dev.onceguard.jdbc.internal.database.sqlite;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.record.Row;
import dev.onceguard.jdbc.internal.schema.TableName;
import dev.onceguard.store.Ownership;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The renewals that found the database locked, as empty files in a folder beside it.
 *
 * <p>Any long transaction keeps every renewal out, and a retry could be first to the lock after it. So whoever gets the lock
 * enters these renewals before its own write. A note is all in its name, which appears at once or not at all.
 */
final class LeaseNotes {

    record Note(Path file, String id, long token, long leaseEndsAt, long expiresAt) {}

    private static final Pattern NAME = Pattern.compile("([0-9a-f]{64})_([0-9a-f]{16})_(\\d{1,18})_(\\d{1,18})");

    private final Path database;
    private final Path folder;
    private final String table;

    LeaseNotes(Path database, TableName table) {
        this.database = database;
        this.folder = Path.of(database + "-" + table.name().toLowerCase(Locale.ROOT) + "-leases");
        this.table = table.quoted('"');
    }

    /** Comes before a claim, since by the first renewal the operation is running. */
    void requireUsable() throws SQLException {
        Path place = Files.exists(folder) ? folder : folder.resolveSibling(".");
        if (!Files.isDirectory(place) || !Files.isWritable(place)) {
            throw unusable(null);
        }
    }

    /** Returns what keeps these leases alive for as long as it is run often. */
    Sql.Action keeping(List<Ownership> owners) {
        long interval = owners.stream()
                        .mapToLong(owner -> owner.lease().toNanos())
                        .min()
                        .orElse(0)
                / 6;
        return new Sql.Action() {
            private long dueAt = System.nanoTime();

            @Override
            public void run() throws SQLException {
                if (System.nanoTime() - dueAt >= 0) {
                    dueAt = System.nanoTime() + interval;
                    leave(owners);
                }
            }
        };
    }

    private void leave(List<Ownership> owners) throws SQLException {
        long now = now();
        try {
            createFolder();
            for (Ownership owner : owners) {
                long leaseEndsAt = now + Row.micros(owner.lease());
                String name = HexFormat.of().formatHex(owner.id().bytes()) + "_"
                        + HexFormat.of().toHexDigits(owner.token()) + "_" + leaseEndsAt + "_"
                        + (leaseEndsAt + Row.micros(owner.retention()));
                Files.write(folder.resolve(name), new byte[0]);
            }
        } catch (IOException e) {
            throw unusable(e);
        }
        discard(list().stream().filter(note -> note.leaseEndsAt() <= now).toList());
    }

    /** As SQLite does with its journal, it opens the folder to just those who may use the database, whatever the umask. */
    private void createFolder() throws IOException {
        try {
            Files.createDirectory(folder);
        } catch (FileAlreadyExistsException e) {
            return;
        }
        PosixFileAttributeView view = Files.getFileAttributeView(folder, PosixFileAttributeView.class);
        if (view == null) {
            return;
        }
        try {
            PosixFileAttributes file = Files.readAttributes(database, PosixFileAttributes.class);
            String mode = PosixFilePermissions.toString(file.permissions())
                    .replace("rw-", "rwx")
                    .replace("r--", "r-x");
            view.setPermissions(PosixFilePermissions.fromString(mode));
            view.setGroup(file.group());
            view.setOwner(file.owner());
        } catch (IOException e) {
            // Only root may give a folder away. Whoever cannot use it is refused at a claim.
        }
    }

    /** For a connection that has the lock. Returns the notes, which are needed until it has committed. */
    List<Note> enter(Connection connection) throws SQLException {
        List<Note> notes = list();
        for (Note note : notes) {
            Sql.of("UPDATE " + table + " SET lease_ends_at = ?, expires_at = ?", note.leaseEndsAt(), note.expiresAt())
                    .add(" WHERE id = unhex(?) AND token = ?", note.id(), note.token())
                    .add(" AND state = " + Row.IN_PROGRESS + " AND lease_ends_at < ?", note.leaseEndsAt())
                    .update(connection);
        }
        return notes;
    }

    void discard(List<Note> notes) {
        for (Note note : notes) {
            try {
                Files.deleteIfExists(note.file());
            } catch (IOException e) {
                // Entering it again changes nothing.
            }
        }
    }

    private List<Note> list() throws SQLException {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (Stream<Path> files = Files.list(folder)) {
            return files.flatMap(LeaseNotes::read).toList();
        } catch (IOException | UncheckedIOException e) {
            throw unusable(e);
        }
    }

    private static Stream<Note> read(Path file) {
        Matcher name = NAME.matcher(String.valueOf(file.getFileName()));
        return name.matches()
                ? Stream.of(new Note(
                        file,
                        name.group(1),
                        HexFormat.fromHexDigitsToLong(name.group(2)),
                        Long.parseLong(name.group(3)),
                        Long.parseLong(name.group(4))))
                : Stream.empty();
    }

    /** The machine's clock, which is SQLite's too. */
    private static long now() {
        return MILLISECONDS.toMicros(System.currentTimeMillis());
    }

    private SQLException unusable(@Nullable Exception cause) {
        return new SQLException("Every process on this database must be able to read and write " + folder, cause);
    }
}
