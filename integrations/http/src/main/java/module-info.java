/** The rules of the Idempotency-Key header, with no framework. */
@SuppressWarnings("module") // The entry points are built later.
module dev.onceguard.http {
    requires transitive dev.onceguard;
    requires static org.jspecify;

    exports dev.onceguard.http;
    exports dev.onceguard.http.internal.body to
            dev.onceguard.jaxrs,
            dev.onceguard.servlet,
            dev.onceguard.webflux;
    exports dev.onceguard.http.internal.format to
            dev.onceguard.jaxrs,
            dev.onceguard.servlet,
            dev.onceguard.webflux;
}
