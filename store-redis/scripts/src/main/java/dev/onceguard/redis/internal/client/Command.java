package dev.onceguard.redis.internal.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;

/** A command's name and arguments, to be sent as they are: with no key prefix or codec of the client's. */
public record Command(List<byte[]> words) {

    public static Command of(String... words) {
        List<byte[]> encoded = new ArrayList<>(words.length);
        for (String word : words) {
            encoded.add(word.getBytes(UTF_8));
        }
        return new Command(encoded);
    }
}
