package dev.onceguard.jdbc.internal.feed;

/** Why a table cannot be loaded exactly, whatever its columns and indexes. {@link FeedDialect#obstacle} gives the name. */
public enum Obstacle {
    VIEW("is a view, so no index of its own keeps a key from being inserted twice. Load the table behind it."),
    REMOTE("has its rows in another database, whose index and commits cannot be checked. Connect to that database."),
    TEMPORARY("is temporary, so its rows may go with a commit or a connection. Load an ordinary table."),
    NO_TRANSACTIONS("has no transactions, so a chunk with a bad row would be half written. Give it ENGINE = InnoDB."),
    INHERITED("has tables that inherit from it, and its unique index does not cover their rows."
            + " Load each of those, or declare the table with PARTITION BY."),
    REWRITTEN("has a DO INSTEAD rule for INSERT or UPDATE, so rows would not be written to it."
            + " Drop the rule, or load the table that it writes to.");

    private final String explanation;

    Obstacle(String explanation) {
        this.explanation = explanation;
    }

    public String messageFor(String table) {
        return "The table " + table + " " + explanation;
    }
}
