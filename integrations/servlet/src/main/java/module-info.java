/** A filter that gives any servlet application the Idempotency-Key header. */
module dev.onceguard.servlet {
    requires transitive dev.onceguard.http;
    requires transitive jakarta.servlet;
    requires static org.jspecify;

    exports dev.onceguard.servlet;
}
