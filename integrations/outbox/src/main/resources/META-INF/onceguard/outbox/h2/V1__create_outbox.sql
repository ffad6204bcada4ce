-- The columns down to version are db-scheduler's. Times are microseconds since 1970 UTC on the server's clock.
CREATE TABLE IF NOT EXISTS onceguard_outbox COMMENT 'Onceguard outbox format 1' (
    task_name            VARCHAR_CASESENSITIVE(20) NOT NULL,
    task_instance        VARCHAR_CASESENSITIVE(32) NOT NULL,
    task_data            VARBINARY NOT NULL,
    execution_time       BIGINT NOT NULL,
    picked               BOOLEAN NOT NULL,
    picked_by            VARCHAR(50),
    last_success         BIGINT,
    last_failure         BIGINT,
    consecutive_failures INT NOT NULL,
    last_heartbeat       BIGINT,
    version              BIGINT NOT NULL,
    name                 VARCHAR_CASESENSITIVE(200) NOT NULL,
    scope                VARBINARY(8192) NOT NULL,
    added_at             BIGINT NOT NULL,
    record_id            VARCHAR_CASESENSITIVE(64),
    failure              VARCHAR(255),
    parked_at            BIGINT,
    PRIMARY KEY (task_instance),
    -- The indexes. As constraints they are part of this one statement, which cannot be left half done.
    UNIQUE (execution_time, task_instance),
    UNIQUE (last_heartbeat, task_instance),
    UNIQUE (parked_at, task_instance)
);
