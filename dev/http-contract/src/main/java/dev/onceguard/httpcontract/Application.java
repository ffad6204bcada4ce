package dev.onceguard.httpcontract;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.Reservation;
import dev.onceguard.StoredResponse;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** The handler behind an entry point. It may block, and an exception gets the server's 500. */
public interface Application {

    /** On an answer with this header, the server writes the body, and then fails as if the rest could not be had. */
    String BREAKS_OFF = "Breaks-Off";

    Application CREATED = call -> text(201, "placed");
    Application THROWS = call -> {
        throw new IllegalStateException("The handler broke");
    };

    StoredResponse answer(Call call) throws IOException;

    static StoredResponse text(int status, String text) {
        return StoredResponse.of(
                status, Map.of("Content-Type", List.of("text/plain;charset=UTF-8")), text.getBytes(UTF_8));
    }

    static Application breakingOff(int status, String firstHalf) {
        Map<String, List<String>> headers = Map.of("Content-Type", List.of("text/plain"), BREAKS_OFF, List.of("true"));
        return call -> StoredResponse.of(status, headers, firstHalf.getBytes(UTF_8));
    }

    /** A request as the handler sees it. */
    record Call(UnaryOperator<String> headers, InputStream body, Optional<Reservation> reservation) {
        String header(String name) {
            return headers.apply(name);
        }
    }
}
