/** A filter that gives any Spring WebFlux application the Idempotency-Key header. */
@SuppressWarnings("module") // The starter is built later.
module dev.onceguard.webflux {
    requires transitive dev.onceguard.http;
    requires transitive reactor.core;
    requires transitive spring.web;
    requires org.reactivestreams;
    requires spring.beans;
    requires spring.context;
    requires spring.core;
    requires static org.jspecify;

    exports dev.onceguard.webflux;
    exports dev.onceguard.webflux.internal.exchange to
            dev.onceguard.spring;
    exports dev.onceguard.webflux.internal.request to
            dev.onceguard.spring;
    exports dev.onceguard.webflux.internal.response to
            dev.onceguard.spring;
}
