package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;

/** What a wrapper has chosen with PostgreSQL's {@code SET ROLE}, and the pool behind it knows nothing of. */
record Role(String name) {

    static final Role NONE = new Role("none");

    /** The connection goes back with the role that it came with. */
    Loan assumedOn(Loan loan) throws SQLException {
        if (equals(NONE)) {
            return loan;
        }
        Role[] before = new Role[1];
        loan.checked(connection -> before[0] = replaceOn(connection));
        return equals(before[0])
                ? loan
                : new Loan(loan.connection(), () -> {
                    try (Undo giveBack = loan) {
                        var unused = before[0].replaceOn(loan.connection());
                    }
                });
    }

    private Role replaceOn(Connection idle) throws SQLException {
        try (Undo deadline = Deadline.on(idle);
                Undo keep = idle.getAutoCommit() ? () -> {} : idle::commit) {
            return Sql.of("SELECT current_setting('role'), set_config('role', ?, false)", name)
                    .query(idle, row -> new Role(row.getString(1)))
                    .get(0);
        }
    }
}
