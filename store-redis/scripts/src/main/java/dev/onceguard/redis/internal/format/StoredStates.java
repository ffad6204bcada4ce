package dev.onceguard.redis.internal.format;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Session;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** Tells completed records by a plain read, at a small part of a script's cost. */
public final class StoredStates {

    private static final byte[] COMPLETED_STRING = "2C".getBytes(US_ASCII);
    private static final byte[] COMPLETED_HASH = "COMPLETED".getBytes(US_ASCII);

    private StoredStates() {}

    /** An error, such as a redirection, keeps its key: the script meets it again, and follows or explains it. */
    public static List<byte[]> uncompleted(Session session, List<byte[]> keys) {
        List<byte[]> uncompleted = new ArrayList<>();
        List<byte[]> noStrings = new ArrayList<>();
        askEach(session, keys, key -> read("GETRANGE", key, "0", "1"), (key, reply) -> {
            if (!(reply instanceof byte[] start)) {
                noStrings.add(key);
            } else if (!Arrays.equals(start, COMPLETED_STRING)) {
                uncompleted.add(key);
            }
        });
        askEach(session, noStrings, key -> read("HGET", key, "state"), (key, reply) -> {
            if (!(reply instanceof byte[] state && Arrays.equals(state, COMPLETED_HASH))) {
                uncompleted.add(key);
            }
        });
        return uncompleted;
    }

    private static void askEach(
            Session session, List<byte[]> keys, Function<byte[], Command> read, BiConsumer<byte[], Object> onReply) {
        if (keys.isEmpty()) {
            return;
        }
        List<Object> replies = session.send(keys.stream().map(read).toList(), Duration.ZERO);
        for (int i = 0; i < keys.size(); i++) {
            onReply.accept(keys.get(i), replies.get(i));
        }
    }

    private static Command read(String name, byte[] key, String... arguments) {
        List<byte[]> words = new ArrayList<>(List.of(name.getBytes(US_ASCII), key));
        words.addAll(Command.of(arguments).words());
        return new Command(words);
    }
}
