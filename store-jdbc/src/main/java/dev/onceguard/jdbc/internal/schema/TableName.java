package dev.onceguard.jdbc.internal.schema;

import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The name of the store's table, checked so that it can stand in SQL. */
public record TableName(@Nullable String schema, String name) {

    public static final String DEFAULT = "onceguard_records";

    private static final String PART = "([A-Za-z_][A-Za-z0-9_]{0,62})";
    private static final Pattern SYNTAX = Pattern.compile("(?:" + PART + "\\.)?" + PART);

    public static TableName parse(@Nullable String text) {
        Matcher parts = SYNTAX.matcher(text == null ? "" : text);
        if (!parts.matches()) {
            String shown =
                    String.valueOf(text).replaceAll("(?s)(.{130}).+", "$1...").replaceAll("[^ -~]", "?");
            throw new IllegalArgumentException("The table name must be name or schema.name, each of 1 to 63 ASCII"
                    + " letters, digits and underscores and not starting with a digit, but is: " + shown);
        }
        return new TableName(parts.group(1), parts.group(2));
    }

    /** The name as this database would store it if it were written without quotes. */
    public TableName foldedFor(DatabaseMetaData database) throws SQLException {
        if (database.storesUpperCaseIdentifiers()) {
            return parse(toString().toUpperCase(Locale.ROOT));
        }
        return database.storesLowerCaseIdentifiers() ? parse(toString().toLowerCase(Locale.ROOT)) : this;
    }

    /** A tenant's schema may have any name. */
    public TableName in(@Nullable String tenantSchema) {
        return tenantSchema == null ? this : new TableName(tenantSchema, name);
    }

    public String quoted(char quote) {
        String mark = String.valueOf(quote);
        return (schema == null ? "" : mark + schema.replace(mark, mark + mark) + mark + ".") + mark + name + mark;
    }

    @Override
    public String toString() {
        return schema == null ? name : schema + "." + name;
    }
}
