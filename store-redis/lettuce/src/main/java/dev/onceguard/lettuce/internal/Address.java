package dev.onceguard.lettuce.internal;

/** A node as its cluster names it. */
record Address(String host, int port) {

    /** The target of an error such as {@code MOVED 3999 10.0.0.7:6379}. */
    static Address targetOf(RuntimeException redirection, Address sender) {
        String message = String.valueOf(redirection.getMessage());
        int colon = message.lastIndexOf(':');
        return sender.peer(
                message.substring(message.lastIndexOf(' ') + 1, colon), Integer.parseInt(message.substring(colon + 1)));
    }

    /** A node that this one names. It leaves out the host where that is its own, as behind a load balancer. */
    Address peer(String peerHost, int peerPort) {
        return new Address(peerHost.isEmpty() ? host : peerHost, peerPort);
    }

    @Override
    public String toString() {
        return host + ":" + port;
    }
}
