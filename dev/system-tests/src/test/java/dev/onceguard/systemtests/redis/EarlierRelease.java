package dev.onceguard.systemtests.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.store.Claim;
import dev.onceguard.store.Ownership;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import redis.clients.jedis.UnifiedJedis;

/** A node that writes format 1, through the very scripts of that release. They are fixtures, and never change. */
record EarlierRelease(UnifiedJedis jedis) {

    /** Returns the outcome's name. */
    String claim(Claim claim) {
        return new String((byte[]) ((List<?>) claimUnless("false", claim)).get(0), UTF_8);
    }

    void claimIfAbsent(Claim claim) {
        claimUnless("redis.call('EXISTS', KEYS[1]) == 1", claim);
    }

    boolean renew(Ownership owner, byte[] steps) {
        return run(script("renew"), owner, millis(owner.lease()), millis(owner.retention()), steps)
                .equals(1L);
    }

    boolean complete(Ownership owner, byte[] result) {
        return run(script("complete"), owner, millis(owner.retention()), result).equals(1L);
    }

    boolean fail(Ownership owner) {
        return run(script("fail"), owner, millis(owner.retention())).equals(1L);
    }

    void remove(Ownership owner) {
        run(script("remove"), owner);
    }

    private Object claimUnless(String condition, Claim claim) {
        Ownership owner = claim.owner();
        return run(
                "if " + condition + " then return 0 end\n" + script("claim"),
                owner,
                millis(owner.lease()),
                millis(owner.retention()),
                claim.fingerprint(),
                claim.scope(),
                claim.key());
    }

    private Object run(String script, Ownership owner, byte[]... more) {
        List<byte[]> arguments = new ArrayList<>(List.of(more));
        arguments.add(0, ByteBuffer.allocate(Long.BYTES).putLong(owner.token()).array());
        return jedis.eval(script.getBytes(UTF_8), List.of(("onceguard:" + owner.id()).getBytes(UTF_8)), arguments);
    }

    private static byte[] millis(Duration span) {
        Duration longest = Duration.ofMillis(1L << 51);
        return Long.toString((span.compareTo(longest) < 0 ? span : longest).toMillis())
                .getBytes(UTF_8);
    }

    private static String script(String name) {
        return resource("prelude") + resource(name);
    }

    private static String resource(String name) {
        try (InputStream in = EarlierRelease.class.getResourceAsStream("/format-1/redis/" + name + ".lua")) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
