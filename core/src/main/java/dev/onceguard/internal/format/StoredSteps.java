package dev.onceguard.internal.format;

import dev.onceguard.store.Rule;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The stored form of an operation's steps and commit marks: a tag, then a framed name and a framed entry for each. */
public final class StoredSteps {

    /** The name of what belongs to no step. No step can have it, since it is blank. */
    public static final String OPERATION = "";

    private static final byte PLAIN = 3;

    /** A release that knows no commit marks refuses these, where it would repeat their transactions. */
    private static final byte WITH_TRANSACTIONS = 4;

    /** In place of a step's result, followed by the transaction's name. */
    private static final byte COMMIT_MARK = 4;

    private StoredSteps() {}

    /** Returns null if they were erased or cannot be read. */
    public static @Nullable Map<String, byte[]> read(byte @Nullable [] stored) {
        Map<String, byte[]> entries = new LinkedHashMap<>();
        if (stored == null) {
            return entries;
        }
        if (stored.length == 0 || (stored[0] != PLAIN && stored[0] != WITH_TRANSACTIONS)) {
            return null;
        }
        List<byte[]> fields;
        try {
            fields = Bytes.unframe(ByteBuffer.wrap(stored, 1, stored.length - 1));
        } catch (IllegalArgumentException e) {
            return null;
        }
        for (int i = 0; i + 1 < fields.size(); i += 2) {
            entries.put(Bytes.text(fields.get(i)), fields.get(i + 1));
        }
        // A mark that was taken back may leave none.
        return (!fields.isEmpty() || hasTransactions(stored)) && fields.size() == 2 * entries.size() ? entries : null;
    }

    public static byte[] write(Map<String, byte[]> entries, boolean withTransactions) {
        List<byte[]> fields = new ArrayList<>();
        entries.forEach((name, entry) -> Collections.addAll(fields, Bytes.utf8(name), entry));
        return Results.tagged(withTransactions ? WITH_TRANSACTIONS : PLAIN, Bytes.frame(fields));
    }

    /** Keeps the names, and which of them are marks. The steps' results may be large. */
    public static byte @Nullable [] outline(byte @Nullable [] stored) {
        Map<String, byte[]> entries = read(stored);
        if (stored == null || entries == null) {
            return stored == null ? null : Rule.erased();
        }
        entries.replaceAll((name, entry) -> isMark(entry) ? mark("") : new byte[0]);
        return write(entries, hasTransactions(stored));
    }

    public static boolean hasTransactions(byte @Nullable [] stored) {
        return stored != null && stored[0] == WITH_TRANSACTIONS;
    }

    public static byte[] mark(String transaction) {
        return Results.tagged(COMMIT_MARK, Bytes.utf8(transaction));
    }

    public static boolean isMark(byte[] entry) {
        return entry.length > 0 && entry[0] == COMMIT_MARK;
    }

    /** Names a transaction that has committed, and that another run would repeat. */
    public static @Nullable String markedTransaction(Map<String, byte[]> entries) {
        for (byte[] entry : entries.values()) {
            if (isMark(entry)) {
                return Bytes.text(Arrays.copyOfRange(entry, 1, entry.length));
            }
        }
        return null;
    }
}
