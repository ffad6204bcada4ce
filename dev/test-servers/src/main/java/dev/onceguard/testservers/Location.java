package dev.onceguard.testservers;

import java.net.InetSocketAddress;

/** Where a {@link TestDatabase} lives: on a server or in a file. */
interface Location {
    String url(String extraParameters);

    String urlVia(TcpProxy proxy);

    InetSocketAddress address();

    void drop();
}
