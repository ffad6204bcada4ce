CREATE TABLE IF NOT EXISTS orders (
    id       CHAR(36) PRIMARY KEY,
    customer VARCHAR(100) NOT NULL,
    item     VARCHAR(100) NOT NULL,
    cents    BIGINT NOT NULL,
    charge   VARCHAR(100) NOT NULL,
    payments INT NOT NULL
);
