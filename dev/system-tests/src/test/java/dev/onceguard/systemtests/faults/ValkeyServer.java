package dev.onceguard.systemtests.faults;

import dev.onceguard.redis.internal.store.ScriptStore;
import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.Valkey;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** A lone Valkey, which syncs each write to its append-only file before it answers. */
final class ValkeyServer implements Server {

    private final String claim = sha1Of("claim");
    private final String renewal = sha1Of("renew");
    private final String completion = sha1Of("complete");
    private final Valkey server = Valkey.start("--appendonly", "yes", "--appendfsync", "always");

    /** A request names its script by this. */
    private static String sha1Of(String script) {
        try (InputStream prelude = ScriptStore.class.getResourceAsStream("prelude.lua");
                InputStream body = ScriptStore.class.getResourceAsStream(script + ".lua")) {
            MessageDigest digest = MessageDigest.getInstance("SHA-1");
            digest.update(prelude.readAllBytes());
            return HexFormat.of().formatHex(digest.digest(body.readAllBytes()));
        } catch (IOException | NoSuchAlgorithmException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public InetSocketAddress address() {
        return server.address();
    }

    @Override
    public String url() {
        return "redis://127.0.0.1:" + address().getPort();
    }

    @Override
    public String urlVia(TcpProxy proxy) {
        return "redis://127.0.0.1:" + proxy.port();
    }

    @Override
    public Requests requests() {
        return new Requests(claim, renewal, completion, List.of(claim, completion));
    }

    @Override
    public void crashAndRestart() throws IOException {
        server.crashAndRestart();
    }

    @Override
    public Map<Integer, List<String>> businessRows() {
        return Map.of();
    }

    @Override
    public void close() {
        server.close();
    }
}
