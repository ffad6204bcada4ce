package dev.onceguard.redis.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.onceguard.redis.internal.client.Deadline.Priority;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Locale;

/** The Lua scripts. Each is the prelude followed by the resource of its own name. */
enum Script {
    CLAIM(Priority.CALLERS, true),
    COMPLETE(Priority.OWNERS, true),
    FAIL(Priority.OWNERS, false), // A failure that is lost only makes the retry wait for the lease.
    RENEW(Priority.RENEWALS, true),
    EXTEND(Priority.OWNERS, true),
    FIND(Priority.CALLERS, false),
    REMOVE(Priority.CALLERS, true),
    UNFINISHED(Priority.CALLERS, false),
    BACKLOG(Priority.CALLERS, false),
    ERASE(Priority.CALLERS, true),
    TOUCH(Priority.CALLERS, false);

    final Priority priority;
    final boolean mayNeedReplicas;
    final String source = resource("prelude") + resource(name().toLowerCase(Locale.ROOT));

    /** The name under which a server caches the script. */
    final String sha1 = sha1Of(source);

    Script(Priority priority, boolean mayNeedReplicas) {
        this.priority = priority;
        this.mayNeedReplicas = mayNeedReplicas;
    }

    private static String resource(String name) {
        try (InputStream in = Script.class.getResourceAsStream(name + ".lua")) {
            return new String(
                    requireNonNull(in, name + ".lua is missing from the jar").readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String sha1Of(String source) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-1").digest(source.getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every Java platform has SHA-1", e);
        }
    }
}
