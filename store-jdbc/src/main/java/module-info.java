/** Keeps idempotency records in a SQL database. */
@SuppressWarnings("module") // The starter is built later.
module dev.onceguard.jdbc {
    requires transitive dev.onceguard;
    requires transitive java.sql;
    requires transitive org.jdbi.v3.core;
    requires static org.jspecify;

    // Jdbi is an automatic module, so it cannot ask for its own dependencies.
    requires io.leangen.geantyref;
    requires org.slf4j;

    exports dev.onceguard.jdbc;
    exports dev.onceguard.upsert;
    exports dev.onceguard.jdbc.internal to
            dev.onceguard.outbox;
    exports dev.onceguard.jdbc.internal.database to
            dev.onceguard.outbox;
    exports dev.onceguard.jdbc.internal.pool to
            dev.onceguard.outbox;
    exports dev.onceguard.jdbc.internal.record to
            dev.onceguard.outbox;
    exports dev.onceguard.jdbc.internal.connection to
            dev.onceguard.outbox,
            dev.onceguard.spring;
    exports dev.onceguard.jdbc.internal.schema to
            dev.onceguard.outbox,
            dev.onceguard.spring;

    provides dev.onceguard.internal.OutageDetector with
            dev.onceguard.jdbc.internal.connection.Diagnosis;
}
