package dev.onceguard.spring.internal.json;

import com.fasterxml.jackson.databind.JavaType;
import org.jspecify.annotations.Nullable;

/** A named piece of a value, with the type that it is declared as. */
public record Part(String name, @Nullable Object value, JavaType declared) {

    public Part(String name, @Nullable Object value) {
        this(name, value, Declared.ANYTHING);
    }
}
