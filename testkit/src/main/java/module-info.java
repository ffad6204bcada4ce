/** The contract test that a custom store extends. */
module dev.onceguard.testkit {
    requires transitive dev.onceguard;
    requires transitive org.junit.jupiter.api;
    requires static org.jspecify;

    exports dev.onceguard.testkit;

    opens dev.onceguard.testkit to
            org.junit.platform.commons;
}
