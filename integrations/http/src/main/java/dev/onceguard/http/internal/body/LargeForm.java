package dev.onceguard.http.internal.body;

import java.lang.ref.SoftReference;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The fields of a large form. They are as large as its body, so they go when the heap runs short, and are parsed again. */
public final class LargeForm implements Supplier<Map<String, List<String>>> {

    private final Spool content;
    private final Charset charset;
    private final boolean strict;
    private volatile SoftReference<@Nullable Map<String, List<String>>> parsed = new SoftReference<>(null);

    public LargeForm(Spool content, Charset charset, boolean strict) {
        this.content = content;
        this.charset = charset;
        this.strict = strict;
    }

    @Override
    public Map<String, List<String>> get() {
        Map<String, List<String>> fields = parsed.get();
        if (fields == null) {
            try (WorkingMemory.Turn turn = WorkingMemory.SHARED.turnFor(content.size())) {
                turn.await();
                fields = content.toFields(charset, strict);
            }
            parsed = new SoftReference<>(fields);
        }
        return fields;
    }
}
