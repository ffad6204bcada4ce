-- Times are microseconds since 1970 UTC, so that no time zone or driver setting applies.
-- Every text is kept as bytes, so that no collation or encoding applies.
-- SQLite keeps this statement's text, so the comment inside it is the table's.
CREATE TABLE IF NOT EXISTS onceguard_records ( /* Onceguard format 1 */
    id              BLOB    NOT NULL,
    scope           BLOB    NOT NULL,
    idempotency_key BLOB    NOT NULL,
    fingerprint     BLOB    NOT NULL,
    -- 0 in progress, 1 completed, 2 failed
    state           INTEGER NOT NULL,
    token           INTEGER NOT NULL,
    attempt         INTEGER NOT NULL,
    started_at      INTEGER NOT NULL,
    lease_ends_at   INTEGER NOT NULL,
    expires_at      INTEGER NOT NULL,
    result          BLOB,
    PRIMARY KEY (id),
    -- The index for the purge. As a constraint it needs no name of its own.
    UNIQUE (expires_at, id)
);
