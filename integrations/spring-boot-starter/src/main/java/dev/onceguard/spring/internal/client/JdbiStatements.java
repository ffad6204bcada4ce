package dev.onceguard.spring.internal.client;

import dev.onceguard.spring.internal.transaction.Attempt;
import dev.onceguard.spring.internal.transaction.AutoCommit;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Set;
import org.jdbi.v3.core.statement.Binding;
import org.jdbi.v3.core.statement.SqlLogger;
import org.jdbi.v3.core.statement.SqlStatements;
import org.jdbi.v3.core.statement.StatementBuilder;
import org.jdbi.v3.core.statement.StatementContext;
import org.jspecify.annotations.Nullable;

/** Marks Jdbi's writes in {@link AutoCommit}. Only a builder is shown every statement, and only a logger hears how it ends. */
record JdbiStatements(StatementBuilder builder) implements StatementBuilder {

    /** JDBC lets a driver give its count only once, and Jdbi has yet to ask for it. */
    private static final Set<String> REPEAT_THEIR_COUNT = Set.of("PostgreSQL", "MySQL", "MariaDB", "H2", "SQLite");

    @Override
    public Statement create(Connection connection, StatementContext context) throws SQLException {
        watch(connection, context);
        return builder.create(connection, context);
    }

    @Override
    public PreparedStatement create(Connection connection, String sql, StatementContext context) throws SQLException {
        watch(connection, context);
        return builder.create(connection, sql, context);
    }

    @Override
    public CallableStatement createCall(Connection connection, String sql, StatementContext context)
            throws SQLException {
        watch(connection, context);
        return builder.createCall(connection, sql, context);
    }

    @Override
    public void close(Connection connection, String sql, Statement statement) throws SQLException {
        builder.close(connection, sql, statement);
    }

    @Override
    public void close(Connection connection) {
        builder.close(connection);
    }

    /** Each statement has its own copy of the settings. */
    private static void watch(Connection connection, StatementContext context) {
        SqlStatements settings = context.getConfig(SqlStatements.class);
        if (Attempt.current().isPresent() && !(settings.getSqlLogger() instanceof Marker)) {
            settings.setSqlLogger(new Marker(connection, settings.getSqlLogger()));
        }
    }

    private static final class Marker implements SqlLogger {

        private final Connection connection;
        private final SqlLogger logger;
        private @Nullable MarkedStatement statement;

        Marker(Connection connection, SqlLogger logger) {
            this.connection = connection;
            this.logger = logger;
        }

        @Override
        public void logBeforeExecution(StatementContext context) {
            logger.logBeforeExecution(context);
            statement = MarkedStatement.mark(
                    "a Jdbi statement",
                    () -> MarkedStatement.ifInTransaction(connection),
                    () -> isPreparedBatch(context) ? null : context.getRenderedSql());
        }

        @Override
        public void logAfterExecution(StatementContext context) {
            if (statement != null) {
                statement.succeeded(countedNoRows(context.getStatement()));
            }
            logger.logAfterExecution(context);
        }

        @Override
        public void logException(StatementContext context, SQLException failure) {
            if (statement != null) {
                statement.failed(failure);
            }
            logger.logException(context, failure);
        }

        /** Only a batch has a binding of its own class. Jdbi 3.45 and earlier do not tell a statement's type. */
        private static boolean isPreparedBatch(StatementContext context) {
            return context.getBinding().getClass() != Binding.class;
        }

        private boolean countedNoRows(@Nullable Statement executed) {
            try {
                return executed != null
                        && REPEAT_THEIR_COUNT.contains(connection.getMetaData().getDatabaseProductName())
                        && executed.getUpdateCount() == 0;
            } catch (SQLException e) {
                return false;
            }
        }
    }
}
