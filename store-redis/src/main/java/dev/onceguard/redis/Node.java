package dev.onceguard.redis;

import redis.clients.jedis.AbstractPipeline;

/** One server. */
interface Node {

    /** Borrows one connection until the pipeline is closed. */
    AbstractPipeline pipeline();

    default Link open() {
        return new Link(pipeline());
    }
}
