package dev.onceguard;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The stored form of an operation's steps and commit marks: a tag, then a framed name and a framed entry for each. */
final class StoredSteps {

    /** The name of what belongs to no step. No step can have it, since it is blank. */
    static final String OPERATION = "";

    private static final byte PLAIN = 3;

    /** A release that knows no commit marks refuses these, where it would repeat their transactions. */
    private static final byte WITH_TRANSACTIONS = 4;

    /** In place of a step's result, followed by the transaction's name. */
    private static final byte COMMIT_MARK = 4;

    private StoredSteps() {}

    /** Returns null if they were erased or cannot be read. */
    static @Nullable Map<String, byte[]> read(byte @Nullable [] stored) {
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

    static byte[] write(Map<String, byte[]> entries, boolean withTransactions) {
        List<byte[]> fields = new ArrayList<>();
        entries.forEach((name, entry) -> Collections.addAll(fields, Bytes.utf8(name), entry));
        return Results.tagged(withTransactions ? WITH_TRANSACTIONS : PLAIN, Bytes.frame(fields));
    }

    static boolean hasTransactions(byte @Nullable [] stored) {
        return stored != null && stored[0] == WITH_TRANSACTIONS;
    }

    static byte[] mark(String transaction) {
        return Results.tagged(COMMIT_MARK, Bytes.utf8(transaction));
    }

    static boolean isMark(byte[] entry) {
        return entry.length > 0 && entry[0] == COMMIT_MARK;
    }

    static String transactionOf(byte[] mark) {
        return Bytes.text(Arrays.copyOfRange(mark, 1, mark.length));
    }
}
