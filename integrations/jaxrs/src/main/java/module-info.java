/** A feature that gives Jersey, RESTEasy and Quarkus the Idempotency-Key header. */
module dev.onceguard.jaxrs {
    requires transitive dev.onceguard.http;
    requires transitive jakarta.ws.rs;
    requires static org.jspecify;

    exports dev.onceguard.jaxrs;
}
