package dev.onceguard.jdbc.internal.feed;

import org.jspecify.annotations.Nullable;

/** The kinds of column whose values can be compared exactly. */
public enum ColumnType {
    TEXT,
    /** Padded with spaces, which do not count. */
    FIXED_TEXT,
    ENUM,
    INTEGER,
    /** An integer that usually stands for a boolean. */
    FLAG,
    YEAR,
    DECIMAL,
    /** Keeps a number of significant digits. */
    DECIMAL_FLOAT,
    FLOAT,
    DOUBLE,
    BOOLEAN,
    DATE,
    TIME,
    TIMESTAMP,
    ZONED_TIMESTAMP,
    UUID,
    BYTES,
    /** Padded with zeros. */
    FIXED_BYTES,
    JSON,
    ARRAY;

    /** Takes a name, in lower case, that the standard has or that several databases share. */
    public static @Nullable ColumnType named(String name) {
        return switch (name) {
            case "varchar", "character varying", "character large object", "text" -> TEXT;
            case "enum" -> ENUM;
            case "char", "character" -> FIXED_TEXT;
            case "tinyint", "smallint", "int", "integer", "bigint" -> INTEGER;
            case "decimal", "numeric" -> DECIMAL;
            case "decfloat" -> DECIMAL_FLOAT;
            case "float", "real" -> FLOAT;
            case "double", "double precision" -> DOUBLE;
            case "boolean" -> BOOLEAN;
            case "date" -> DATE;
            case "time", "time without time zone" -> TIME;
            case "timestamp", "timestamp without time zone" -> TIMESTAMP;
            case "timestamp with time zone" -> ZONED_TIMESTAMP;
            case "uuid" -> UUID;
            case "varbinary", "binary varying", "binary large object", "blob" -> BYTES;
            case "binary" -> FIXED_BYTES;
            case "json" -> JSON;
            default -> null;
        };
    }

    boolean isBinary() {
        return this == BYTES || this == FIXED_BYTES;
    }

    public boolean isTemporal() {
        return this == DATE || this == TIME || this == TIMESTAMP || this == ZONED_TIMESTAMP;
    }

    public boolean isWhole() {
        return this == INTEGER || this == FLAG || this == YEAR;
    }

    public boolean canBeKey() {
        return this != JSON && this != ARRAY;
    }

    public boolean canBeVersion() {
        return switch (this) {
            case INTEGER, FLAG, YEAR, DECIMAL, DECIMAL_FLOAT, FLOAT, DOUBLE -> true;
            default -> isTemporal();
        };
    }
}
