package dev.onceguard.systemtests.faults;

import dev.onceguard.testservers.TcpProxy;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;

/** A store's private server, as the test sees it. */
interface Server extends AutoCloseable {

    /** Text by which a proxy knows each request. {@code commits} has all that make a write last. */
    record Requests(String claim, String renewal, String completion, List<String> commits) {}

    InetSocketAddress address();

    /** For {@link Client#open}. */
    String url();

    String urlVia(TcpProxy proxy);

    Requests requests();

    void crashAndRestart() throws IOException;

    /** The answers in each key's business rows. */
    Map<Integer, List<String>> businessRows() throws Exception;

    @Override
    void close();
}
