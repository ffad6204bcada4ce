package dev.onceguard.examples.live;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import javax.sql.DataSource;

/** The show that the workers race for, and the plain JDBC that one would write for it. */
record Show(String artist, String venue, String startsAt) {

    static final Show CONTESTED = new Show("Velvet Pylons", "Kiln Hall", "2027-05-14 18:00:00");

    boolean isIn(DataSource dataSource, String table) throws SQLException {
        String sql = "SELECT id FROM " + table + " WHERE artist = ? AND venue = ? AND starts_at = ?";
        try (Connection connection = dataSource.getConnection();
                PreparedStatement select = connection.prepareStatement(sql)) {
            bind(select);
            try (ResultSet found = select.executeQuery()) {
                return found.next();
            }
        }
    }

    void insertInto(DataSource dataSource, String table) throws SQLException {
        String sql = "INSERT INTO " + table + " (artist, venue, starts_at) VALUES (?, ?, ?)";
        try (Connection connection = dataSource.getConnection();
                PreparedStatement insert = connection.prepareStatement(sql)) {
            bind(insert);
            insert.executeUpdate();
        }
    }

    private void bind(PreparedStatement statement) throws SQLException {
        statement.setString(1, artist);
        statement.setString(2, venue);
        statement.setString(3, startsAt);
    }
}
