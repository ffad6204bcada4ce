package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.jdbc.internal.pool.Loan;
import java.sql.SQLException;

/** Lends connections that are in nobody's transaction, so that the borrower may commit on them. */
public interface Lender {
    Loan lend() throws SQLException;

    /** Like {@link #lend}, for the owner of a lease, who must not queue behind the application where that can be helped. */
    Loan lendToOwner() throws SQLException;
}
