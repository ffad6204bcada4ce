package dev.onceguard.http;

import dev.onceguard.Outcome;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.StoredResponse;
import dev.onceguard.http.internal.format.Marks;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What becomes of a request that meets no {@link Refusal}. */
public sealed interface Decision {

    /** The request owns its key. Run the application, and then {@link HttpRules#finish}. */
    record Run(Reservation reservation) implements Decision {}

    /** The request ran before. The names in {@code stored} that start with a colon are no headers. */
    record Replay(StoredResponse stored) implements Decision {

        /** Throws {@link ResultUnavailableException} if there is nothing that can be sent. */
        public static Replay of(Outcome.Replay replay) {
            StoredResponse stored = replay.value(ResultCodec.response());
            if (stored == null || stored.headers().keySet().stream().anyMatch(Marks::isUnknown)) {
                throw new ResultUnavailableException("The request ran before, but its answer was not kept.", null);
            }
            return new Replay(stored);
        }

        /** Returns what to send, also if a servlet gave the first answer. That lacks the container's error page. */
        public StoredResponse response() {
            Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
            headers.putAll(stored.headers());
            if (headers.containsKey(Marks.REDIRECT)) {
                headers.put("Location", headers.get(Marks.REDIRECT).subList(0, 1));
            }
            headers.keySet().removeAll(Marks.ALL);
            headers.put(HttpRules.REPLAYED_HEADER, List.of("true"));
            return StoredResponse.of(stored.status(), headers, stored.body());
        }
    }
}
