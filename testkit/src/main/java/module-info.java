/** Crash tests for handlers, a guard for unit tests, and the contract test that a custom store extends. */
@SuppressWarnings("module") // The module that shares the internals is built later.
module dev.onceguard.testkit {
    requires transitive dev.onceguard;
    requires transitive org.junit.jupiter.api;
    requires transitive java.sql;
    requires java.logging;
    requires java.management;
    requires static org.jspecify;

    exports dev.onceguard.testkit;
    exports dev.onceguard.testkit.internal.check to
            dev.onceguard.spring.test;
    exports dev.onceguard.testkit.internal.handle to
            dev.onceguard.spring.test;
    exports dev.onceguard.testkit.internal.node to
            dev.onceguard.spring.test;

    opens dev.onceguard.testkit to
            org.junit.platform.commons;
}
