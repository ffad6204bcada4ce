-- The columns down to version are db-scheduler's. Times are microseconds since 1970 UTC on the server's clock.
CREATE TABLE onceguard_outbox (
    task_name            VARCHAR(20) NOT NULL,
    task_instance        VARCHAR(32) NOT NULL,
    task_data            BYTEA NOT NULL,
    execution_time       BIGINT NOT NULL,
    picked               BOOLEAN NOT NULL,
    picked_by            VARCHAR(50),
    last_success         BIGINT,
    last_failure         BIGINT,
    consecutive_failures INT NOT NULL,
    last_heartbeat       BIGINT,
    version              BIGINT NOT NULL,
    name                 VARCHAR(200) NOT NULL,
    scope                BYTEA NOT NULL,
    added_at             BIGINT NOT NULL,
    record_id            VARCHAR(64),
    failure              VARCHAR(255),
    parked_at            BIGINT,
    PRIMARY KEY (task_instance)
);
CREATE INDEX ON onceguard_outbox (execution_time);
CREATE INDEX ON onceguard_outbox (last_heartbeat) WHERE last_heartbeat IS NOT NULL;
CREATE INDEX ON onceguard_outbox (parked_at) WHERE parked_at IS NOT NULL;
COMMENT ON TABLE onceguard_outbox IS 'Onceguard outbox format 1';
