-- The columns down to version are db-scheduler's. Times are microseconds since 1970 UTC on the server's clock.
CREATE TABLE IF NOT EXISTS onceguard_outbox (
    task_name            VARCHAR(20) NOT NULL,
    task_instance        VARCHAR(32) NOT NULL,
    task_data            LONGBLOB NOT NULL,
    execution_time       BIGINT NOT NULL,
    picked               BOOLEAN NOT NULL,
    picked_by            VARCHAR(50),
    last_success         BIGINT,
    last_failure         BIGINT,
    consecutive_failures INT NOT NULL,
    last_heartbeat       BIGINT,
    version              BIGINT NOT NULL,
    name                 VARCHAR(200) NOT NULL,
    scope                VARBINARY(8192) NOT NULL,
    added_at             BIGINT NOT NULL,
    record_id            VARCHAR(64),
    failure              VARCHAR(255),
    parked_at            BIGINT,
    PRIMARY KEY (task_instance),
    INDEX by_due (execution_time),
    INDEX by_heartbeat (last_heartbeat),
    INDEX by_parking (parked_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET ascii COLLATE ascii_bin COMMENT = 'Onceguard outbox format 1';
