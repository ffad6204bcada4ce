package dev.onceguard.jaxrs;

import dev.onceguard.StoredResponse;
import jakarta.ws.rs.container.ContainerResponseContext;
import jakarta.ws.rs.core.MultivaluedMap;
import jakarta.ws.rs.core.Response;
import java.lang.annotation.Annotation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Translates between stored responses and those of Jakarta REST. */
final class Answers {
    private Answers() {}

    static Response toResponse(StoredResponse answer) {
        Response.ResponseBuilder response = Response.status(answer.status()).entity(entityOf(answer));
        answer.headers().forEach((name, values) -> values.forEach(value -> response.header(name, value)));
        return response.build();
    }

    /** Leaves the headers that the answer does not have. */
    static void overwrite(ContainerResponseContext response, StoredResponse answer) {
        response.setStatus(answer.status());
        byte[] entity = entityOf(answer);
        if (entity != null || response.hasEntity()) {
            response.setEntity(entity, new Annotation[0], response.getMediaType());
        }
        answer.headers().forEach((name, values) -> response.getHeaders().put(name, new ArrayList<>(values)));
    }

    /** Spells each value as the framework would send it. */
    static Map<String, List<String>> spell(MultivaluedMap<String, Object> headers) {
        Map<String, List<String>> spelt = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        headers.forEach((name, values) -> spelt.put(
                name,
                values.stream().filter(Objects::nonNull).map(Answers::spell).toList()));
        return spelt;
    }

    private static String spell(Object value) {
        return value instanceof String text
                ? text
                : Response.ok().header("Any", value).build().getHeaderString("Any");
    }

    private static byte @Nullable [] entityOf(StoredResponse answer) {
        byte[] body = answer.body();
        return body.length == 0 ? null : body;
    }
}
