package dev.onceguard.redis.internal.format;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Session;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/** Tells completed records by a plain read, at a small part of a script's cost. */
public final class StoredStates {

    private StoredStates() {}

    /** An error, such as a redirection, keeps its key: the script meets it again, and follows or explains it. */
    public static List<byte[]> uncompleted(Session session, List<byte[]> keys) {
        List<byte[]> ofFormat2 = without(session, keys, "2C", key -> read("GETRANGE", key, "0", "1"));
        return without(session, ofFormat2, "COMPLETED", key -> read("HGET", key, "state"));
    }

    private static List<byte[]> without(
            Session session, List<byte[]> keys, String completed, Function<byte[], Command> read) {
        if (keys.isEmpty()) {
            return keys;
        }
        byte[] unwanted = completed.getBytes(US_ASCII);
        List<Object> states = session.send(keys.stream().map(read).toList(), Duration.ZERO);
        List<byte[]> others = new ArrayList<>();
        for (int i = 0; i < keys.size(); i++) {
            if (!(states.get(i) instanceof byte[] state && Arrays.equals(state, unwanted))) {
                others.add(keys.get(i));
            }
        }
        return others;
    }

    private static Command read(String name, byte[] key, String... arguments) {
        List<byte[]> words = new ArrayList<>(List.of(name.getBytes(US_ASCII), key));
        words.addAll(Command.of(arguments).words());
        return new Command(words);
    }
}
