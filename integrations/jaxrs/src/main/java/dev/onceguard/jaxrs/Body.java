package dev.onceguard.jaxrs;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.Refusal;
import dev.onceguard.http.RequestFingerprint;
import dev.onceguard.http.internal.body.BodyReader;
import dev.onceguard.http.internal.body.Spool;
import dev.onceguard.http.internal.body.WorkingMemory;
import dev.onceguard.http.internal.format.ContentTypes;
import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.core.HttpHeaders;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A request's body, kept so that it can be read again. */
final class Body {
    private static final String PROPERTY = Body.class.getName();

    private final ContainerRequestContext request;
    private final Spool content;

    private Body(ContainerRequestContext request, Spool content) {
        this.request = request;
        this.content = content;
    }

    /** Whatever happens, the caller sees to {@link #release}. */
    static Body read(ContainerRequestContext request, HttpRules rules, Framework framework)
            throws IOException, Refusal {
        String length = request.getHeaderString(HttpHeaders.CONTENT_LENGTH);
        long announced = length == null ? -1 : Long.parseLong(length.strip());
        rules.checkSize(announced);
        Spool content =
                new Spool(Spool.SHARED_BUDGET, () -> Path.of(System.getProperty("java.io.tmpdir")), (int) announced);
        request.setProperty(PROPERTY, content);
        framework.onEnd(request, thrown -> content.close());
        BodyReader reader = new BodyReader(rules, content);
        reader.readBytes(request.getEntityStream());
        reader.check();
        // Without a length, only its type tells that a request had a body.
        String type = String.valueOf(request.getHeaderString(HttpHeaders.CONTENT_TYPE));
        boolean hasFields = ContentTypes.isForm(type) || ContentTypes.startsWith(type, "multipart/");
        if (content.size() == 0 && (announced > 0 || (announced < 0 && hasFields))) {
            throw new IllegalStateException("A filter has used the request's body up, so different requests would"
                    + " look the same. Have it put a copy back with setEntityStream(). If a servlet filter reads the"
                    + " form, use IdempotencyFilter, from onceguard-servlet.");
        }
        return new Body(request, content);
    }

    static void release(Function<String, @Nullable Object> properties) {
        if (properties.apply(PROPERTY) instanceof Spool content) {
            content.close();
        }
    }

    /** Returns the request, with its entity stream at the start. */
    ContainerRequestContext rewound() {
        request.setEntityStream(content.open());
        return request;
    }

    /** For steps that may load all of it. */
    WorkingMemory.Turn awaitMemory(boolean needed) throws Refusal {
        WorkingMemory.Turn turn = WorkingMemory.SHARED.turnFor(needed ? content.size() : 0);
        turn.await();
        turn.refuseIfMissed();
        return turn;
    }

    PayloadFingerprint fingerprint(RequestFingerprint head) throws IOException {
        return head.streams() ? head.with(content.open()) : head.with(content.toArray());
    }
}
