/** Keeps idempotency records in a SQL database. */
module dev.onceguard.jdbc {
    requires transitive dev.onceguard;
    requires transitive java.sql;
    requires transitive org.jdbi.v3.core;
    requires static org.jspecify;

    exports dev.onceguard.jdbc;
}
