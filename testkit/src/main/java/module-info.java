/** Crash tests for handlers, a guard for unit tests, and the contract test that a custom store extends. */
module dev.onceguard.testkit {
    requires transitive dev.onceguard;
    requires transitive org.junit.jupiter.api;
    requires transitive java.sql;
    requires java.logging;
    requires java.management;
    requires static org.jspecify;

    exports dev.onceguard.testkit;

    opens dev.onceguard.testkit to
            org.junit.platform.commons;
}
