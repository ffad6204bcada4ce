package dev.onceguard.redis;

import java.util.function.Supplier;
import redis.clients.jedis.exceptions.JedisDataException;

/** A section of a server's INFO. It is empty where the server hides that command. */
final class Info {

    private final String text;

    private Info(String text) {
        this.text = text;
    }

    static Info of(Supplier<String> reply) {
        try {
            return new Info(reply.get());
        } catch (JedisDataException e) {
            if (isHidden(e)) {
                return new Info("");
            }
            throw e;
        }
    }

    /** Whether a command is forbidden or unknown, as opposed to a server that is busy for now. */
    static boolean isHidden(JedisDataException refusal) {
        String message = String.valueOf(refusal.getMessage());
        return message.startsWith("NOPERM") || message.startsWith("ERR");
    }

    /** Returns the value, or "" if there is no such field. */
    String field(String name) {
        int line = text.indexOf('\n' + name + ':');
        if (line < 0) {
            return "";
        }
        int start = line + name.length() + 2;
        int end = text.indexOf('\n', start);
        return text.substring(start, end < 0 ? text.length() : end).strip();
    }
}
