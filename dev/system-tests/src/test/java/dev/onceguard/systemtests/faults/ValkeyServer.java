package dev.onceguard.systemtests.faults;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.store.ScriptStore;
import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.Valkey;
import java.io.IOException;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;

/** A lone Valkey, which syncs each write to its append-only file before it answers. */
final class ValkeyServer implements Server {

    private final String claim = sha1Of("CLAIM");
    private final String renewal = sha1Of("RENEW");
    private final String completion = sha1Of("COMPLETE");
    private final Valkey server = Valkey.start();

    /** A request names its script by this. */
    private static String sha1Of(String script) {
        try {
            Class<?> scripts = Class.forName(ScriptStore.class.getPackageName() + ".Script");
            Field constant = scripts.getField(script);
            Field byName = scripts.getDeclaredField("byName");
            constant.setAccessible(true);
            byName.setAccessible(true);
            return new String(((Command) byName.get(constant.get(null))).words().get(1), US_ASCII);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("The scripts have moved", e);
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
