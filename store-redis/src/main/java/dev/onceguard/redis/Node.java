package dev.onceguard.redis;

/** One server. */
interface Node {

    /** Borrows one connection until the link is closed. */
    Link open(Deadline deadline);
}
