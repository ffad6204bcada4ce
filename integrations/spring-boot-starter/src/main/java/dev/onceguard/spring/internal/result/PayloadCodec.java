package dev.onceguard.spring.internal.result;

import dev.onceguard.ResultCodec;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.json.UnfitValueException;
import java.util.Optional;
import org.springframework.core.ResolvableType;

/** Stores what a method is to be called with later. A value that would not come back as it is is refused, while its caller can be told. */
public final class PayloadCodec implements ResultCodec<Object> {

    public static final String REMEDY = "Pass a record, or another class of your own with fields that hold data.";

    private final String subject;
    private final ReplayCodec copies;

    /** {@code subject} begins a sentence about the value. */
    public PayloadCodec(String subject, ResolvableType type, Json json) {
        this.subject = subject;
        this.copies = new ReplayCodec(subject, type, false, json);
    }

    /** Returns the declared type, or one of its type arguments, of which no value can be made again. */
    public Optional<Class<?>> unreadableType() {
        return copies.unreadableType();
    }

    @Override
    public byte[] encode(Object value) {
        try {
            byte[] copy = copies.faithful(value);
            // The copy would have it empty, and saving the copy would delete its rows.
            if (copies.hasUnloadedAssociation(value)) {
                throw new UnfitValueException("it holds an entity with a lazy association");
            }
            return copy;
        } catch (Exception | StackOverflowError e) {
            throw new IllegalArgumentException(
                    subject + " cannot be stored, since " + UnfitValueException.reasonOf(e) + ". " + REMEDY);
        }
    }

    @Override
    public Object decode(byte[] bytes) throws Exception {
        return copies.decode(bytes);
    }
}
