package dev.onceguard.reactive;

import java.util.UUID;
import org.springframework.r2dbc.core.DatabaseClient;
import reactor.core.publisher.Mono;

/** Writes over R2DBC, in the subscriber's transaction if there is one. */
record Ledger(DatabaseClient database) {

    static final String SCHEMA =
            "CREATE TABLE ledger (id TEXT);" + " CREATE TABLE late (id TEXT UNIQUE DEFERRABLE INITIALLY DEFERRED)";

    Mono<String> write(String id) {
        return database.sql("INSERT INTO ledger VALUES (:id)")
                .bind("id", id)
                .then()
                .then(Mono.fromSupplier(() -> UUID.randomUUID().toString()));
    }

    Mono<String> read() {
        return database.sql("SELECT COUNT(*) FROM ledger").then().thenReturn("read");
    }

    /** Succeeds, and makes the database refuse the commit. */
    Mono<String> spoilCommit() {
        return database.sql("INSERT INTO late VALUES ('twice'), ('twice')")
                .then()
                .thenReturn("spoilt");
    }
}
