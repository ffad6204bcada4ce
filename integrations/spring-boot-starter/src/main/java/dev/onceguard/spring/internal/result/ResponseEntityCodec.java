package dev.onceguard.spring.internal.result;

import dev.onceguard.ResultCodec;
import dev.onceguard.StoredResponse;
import dev.onceguard.servlet.IdempotencyFilter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.http.ResponseEntity;

/** Stores a {@link ResponseEntity} as a {@link StoredResponse}, without its cookies. An empty body stands for null. */
public record ResponseEntityCodec(ResultCodec<Object> body) implements ResultCodec<Object> {

    @Override
    public byte[] encode(Object value) throws Exception {
        ResponseEntity<?> entity = (ResponseEntity<?>) value;
        Map<String, List<String>> headers = new LinkedHashMap<>();
        entity.getHeaders().forEach(headers::put);
        headers.keySet().removeIf(name -> !IdempotencyFilter.isHeaderStoredByDefault(name));
        Object content = entity.getBody();
        return ResultCodec.response()
                .encode(StoredResponse.of(
                        entity.getStatusCode().value(), headers, content == null ? new byte[0] : body.encode(content)));
    }

    @Override
    public Object decode(byte[] bytes) throws Exception {
        StoredResponse stored = ResultCodec.response().decode(bytes);
        return ResponseEntity.status(stored.status())
                .headers(headers ->
                        stored.headers().forEach((name, values) -> values.forEach(each -> headers.add(name, each))))
                .body(stored.body().length == 0 ? null : body.decode(stored.body()));
    }
}
