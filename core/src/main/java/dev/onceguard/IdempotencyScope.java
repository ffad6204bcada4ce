package dev.onceguard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.format.Bytes;
import dev.onceguard.internal.format.Names;
import dev.onceguard.store.RecordId;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Whose keys these are, and for what: {@code IdempotencyScope.of("client:42", "place-order")}. Equal keys in different
 * scopes have nothing to do with each other, so one caller never gets another's answer. Immutable.
 */
public final class IdempotencyScope {

    private static final int MAX_PARTS = 8;
    private static final int MAX_STORED_BYTES = 8192;

    /** For refusals. Made once, since a server makes a scope for each request. */
    private static final List<String> PART_NAMES = IntStream.rangeClosed(1, MAX_PARTS)
            .mapToObj(number -> "Part " + number + " of the scope")
            .toList();

    private final List<String> parts;
    private final byte[] framed;
    private final @Nullable String note;

    private IdempotencyScope(List<String> parts, @Nullable String note) {
        this.note = note;
        this.parts = List.copyOf(parts);
        List<byte[]> fields = new ArrayList<>(parts.size());
        for (String part : parts) {
            fields.add(part.getBytes(UTF_8));
        }
        this.framed = Bytes.frame(fields);
    }

    /**
     * Returns the scope with these parts, from the widest to the narrowest: the caller, then the operation.
     *
     * @throws InvalidKeyException if there are more than 8 parts, or one would not do as a {@linkplain
     *     IdempotencyKey#of key}
     */
    public static IdempotencyScope of(String first, String... more) {
        int count = 1 + requireNonNull(more, "more").length;
        if (count > MAX_PARTS) {
            throw new InvalidKeyException("The scope has " + count + " parts: the limit is " + MAX_PARTS);
        }
        List<String> parts = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            parts.add(Names.check(PART_NAMES.get(i), i == 0 ? first : more[i - 1], InvalidKeyException::new));
        }
        return new IdempotencyScope(parts, null);
    }

    static IdempotencyScope unframe(byte[] framed) {
        List<String> fields =
                Bytes.unframe(ByteBuffer.wrap(framed)).stream().map(Bytes::text).toList();
        int end = fields.size() - 2;
        return end > 0 && fields.get(end).isEmpty()
                ? new IdempotencyScope(fields.subList(0, end), fields.get(end + 1))
                : new IdempotencyScope(fields, null);
    }

    /**
     * Returns an equal scope, whose first claim of a key stores this text with the record. It is no part of the record's id,
     * and is not erased with the result.
     *
     * @throws InvalidKeyException if it would not do as a part, or the scope leaves no room for it
     */
    public IdempotencyScope withNote(String note) {
        IdempotencyScope noted = new IdempotencyScope(parts, Names.check("The note", note, InvalidKeyException::new));
        if (noted.stored().length > MAX_STORED_BYTES) {
            throw new InvalidKeyException("The scope is too long to take a note");
        }
        return noted;
    }

    /** The text of {@link #withNote}, which the scope of an {@link IdempotencyRecord} has too. */
    public Optional<String> note() {
        return Optional.ofNullable(note);
    }

    /** A note follows an empty field, which no part can be. */
    byte[] stored() {
        if (note == null) {
            return framed;
        }
        byte[] tail = Bytes.frame(List.of(new byte[0], Bytes.utf8(note)));
        return ByteBuffer.allocate(framed.length + tail.length)
                .put(framed)
                .put(tail)
                .array();
    }

    /** The parts, in order. */
    public List<String> parts() {
        return parts;
    }

    byte[] framed() {
        return framed;
    }

    RecordId idOf(IdempotencyKey key) {
        MessageDigest digest = Bytes.sha256();
        digest.update(framed);
        Bytes.digestFramed(digest, key.utf8());
        return RecordId.of(digest.digest());
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof IdempotencyScope scope && parts.equals(scope.parts);
    }

    @Override
    public int hashCode() {
        return parts.hashCode();
    }

    /** Lists the parts, with a question mark for each character that could break a log line. */
    @Override
    public String toString() {
        return "IdempotencyScope" + parts.toString().replaceAll("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]", "?");
    }
}
