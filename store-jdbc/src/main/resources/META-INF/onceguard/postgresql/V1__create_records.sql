-- Times are microseconds since 1970 UTC on the server's clock, so that no time zone or driver setting applies.
-- Every text is kept as bytes, so that no collation or character set applies.
CREATE TABLE onceguard_records (
    id              BYTEA    NOT NULL,
    scope           BYTEA    NOT NULL,
    idempotency_key BYTEA    NOT NULL,
    fingerprint     BYTEA    NOT NULL,
    -- 0 in progress, 1 completed, 2 failed
    state           SMALLINT NOT NULL,
    token           BIGINT   NOT NULL,
    attempt         INT      NOT NULL,
    started_at      BIGINT   NOT NULL,
    lease_ends_at   BIGINT   NOT NULL,
    expires_at      BIGINT   NOT NULL,
    result          BYTEA,
    PRIMARY KEY (id)
);
CREATE INDEX ON onceguard_records (expires_at);
COMMENT ON TABLE onceguard_records IS 'Onceguard format 1';
