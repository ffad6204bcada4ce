-- Times are microseconds since 1970 UTC on the server's clock, so that no time zone or driver setting applies.
-- Every text is kept as bytes, so that no collation or character set applies.
CREATE TABLE IF NOT EXISTS onceguard_records COMMENT 'Onceguard format 1' (
    id              VARBINARY(32)   NOT NULL,
    scope           VARBINARY(8192) NOT NULL,
    idempotency_key VARBINARY(1020) NOT NULL,
    fingerprint     VARBINARY(32)   NOT NULL,
    -- 0 in progress, 1 completed, 2 failed
    state           SMALLINT        NOT NULL,
    token           BIGINT          NOT NULL,
    attempt         INT             NOT NULL,
    started_at      BIGINT          NOT NULL,
    lease_ends_at   BIGINT          NOT NULL,
    expires_at      BIGINT          NOT NULL,
    result          VARBINARY,
    PRIMARY KEY (id),
    -- The index for the purge. As a constraint it is part of this one statement, which cannot be left half done.
    UNIQUE (expires_at, id)
);
