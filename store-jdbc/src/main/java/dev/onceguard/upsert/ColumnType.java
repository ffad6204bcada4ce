package dev.onceguard.upsert;

import java.util.Locale;
import java.util.Optional;

/** The kinds of column whose values can be compared exactly. */
enum ColumnType {
    TEXT,
    /** Padded with spaces, which do not count. */
    FIXED_TEXT,
    ENUM,
    INTEGER,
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
    FIXED_BYTES;

    /** Takes the type's name as any of the databases gives it in its information schema. */
    static Optional<ColumnType> named(String name) {
        return Optional.ofNullable(
                switch (name.toLowerCase(Locale.ROOT)) {
                    case "varchar",
                            "character varying",
                            "varchar_ignorecase",
                            "character large object",
                            "tinytext",
                            "text",
                            "mediumtext",
                            "longtext",
                            "citext" -> TEXT;
                    case "enum" -> ENUM;
                    case "char", "character" -> FIXED_TEXT;
                    case "tinyint", "smallint", "mediumint", "int", "integer", "bigint", "bit" -> INTEGER;
                    case "year" -> YEAR;
                    case "decimal", "numeric" -> DECIMAL;
                    case "decfloat" -> DECIMAL_FLOAT;
                    case "float", "real" -> FLOAT;
                    case "double", "double precision" -> DOUBLE;
                    case "boolean" -> BOOLEAN;
                    case "date" -> DATE;
                    case "time", "time without time zone" -> TIME;
                    case "datetime", "timestamp", "timestamp without time zone" -> TIMESTAMP;
                    case "timestamp with time zone" -> ZONED_TIMESTAMP;
                    case "uuid" -> UUID;
                    case "varbinary",
                            "binary varying",
                            "binary large object",
                            "bytea",
                            "tinyblob",
                            "blob",
                            "mediumblob",
                            "longblob" -> BYTES;
                    case "binary" -> FIXED_BYTES;
                    default -> null;
                });
    }

    boolean isBinary() {
        return this == BYTES || this == FIXED_BYTES;
    }

    boolean isTemporal() {
        return this == DATE || this == TIME || this == TIMESTAMP || this == ZONED_TIMESTAMP;
    }

    boolean canBeVersion() {
        return switch (this) {
            case INTEGER, YEAR, DECIMAL, DECIMAL_FLOAT, FLOAT, DOUBLE -> true;
            default -> isTemporal();
        };
    }
}
