package dev.onceguard.spring.internal.client;

import dev.onceguard.spring.internal.transaction.AutoCommit;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.jdbc.core.CallableStatementCallback;
import org.springframework.jdbc.core.CallableStatementCreator;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcOperations;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.PreparedStatementCallback;
import org.springframework.jdbc.core.PreparedStatementCreator;
import org.springframework.jdbc.core.PreparedStatementSetter;
import org.springframework.jdbc.core.ResultSetExtractor;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.SqlProvider;
import org.springframework.jdbc.core.StatementCallback;
import org.springframework.jdbc.core.namedparam.NamedParameterJdbcOperations;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.core.simple.SimpleJdbcCallOperations;
import org.springframework.jdbc.core.simple.SimpleJdbcInsertOperations;
import org.springframework.jdbc.support.KeyHolder;
import org.springframework.util.ReflectionUtils;

/**
 * A template whose writes in {@link AutoCommit} are marked. Each of Spring's other methods ends in one of those here. It is not
 * final, since an aspect may proxy it.
 */
@SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
public class WatchedJdbcTemplate extends JdbcTemplate {

    /** Also takes the logger, so that the application's log levels still apply. */
    WatchedJdbcTemplate(JdbcTemplate original) {
        ReflectionUtils.doWithFields(
                JdbcTemplate.class,
                field -> {
                    ReflectionUtils.makeAccessible(field);
                    field.set(this, field.get(original));
                },
                field -> !Modifier.isStatic(field.getModifiers()));
    }

    public static Replacer replacer() {
        return new Replacer(
                List.of(
                        JdbcOperations.class,
                        NamedParameterJdbcOperations.class,
                        JdbcClient.class,
                        SimpleJdbcInsertOperations.class,
                        SimpleJdbcCallOperations.class),
                WatchedJdbcTemplate::isPlain,
                plain -> new WatchedJdbcTemplate((JdbcTemplate) plain));
    }

    /** A mock has no source, and would count a call of the getter. */
    private static boolean isPlain(Object value) {
        return value.getClass() == JdbcTemplate.class
                && new DirectFieldAccessor(value).getPropertyValue("dataSource") != null;
    }

    @Override
    public int update(String sql) {
        return counting(sql, () -> super.update(sql));
    }

    @Override
    protected int update(PreparedStatementCreator creator, @Nullable PreparedStatementSetter setter) {
        return counting(sqlOf(creator), () -> super.update(creator, setter));
    }

    @Override
    public int update(PreparedStatementCreator creator, KeyHolder keys) {
        return counting(sqlOf(creator), () -> super.update(creator, keys));
    }

    @Override
    public int[] batchUpdate(String... sql) {
        return run(null, reached -> super.batchUpdate(sql));
    }

    @Override
    public <T> T query(String sql, ResultSetExtractor<T> extractor) {
        return run(
                sql,
                reached -> super.query(sql, rows -> {
                    reached.run();
                    return extractor.extractData(rows);
                }));
    }

    @Override
    public <T> T query(
            PreparedStatementCreator creator,
            @Nullable PreparedStatementSetter setter,
            ResultSetExtractor<T> extractor) {
        return run(
                sqlOfQuery(creator),
                reached -> super.query(creator, setter, rows -> {
                    reached.run();
                    return extractor.extractData(rows);
                }));
    }

    @Override
    public <T> Stream<T> queryForStream(String sql, RowMapper<T> mapper) {
        return run(sql, reached -> super.queryForStream(sql, mapper));
    }

    @Override
    public <T> Stream<T> queryForStream(
            PreparedStatementCreator creator, @Nullable PreparedStatementSetter setter, RowMapper<T> mapper) {
        return run(sqlOfQuery(creator), reached -> super.queryForStream(creator, setter, mapper));
    }

    @Override
    public void execute(String sql) {
        var unused = run(sql, reached -> {
            super.execute(sql);
            return true;
        });
    }

    @Override
    public <T> T execute(PreparedStatementCreator creator, PreparedStatementCallback<T> callback) {
        return run(
                sqlOf(creator),
                reached -> super.execute(creator, statement -> {
                    reached.run();
                    return callback.doInPreparedStatement(statement);
                }));
    }

    @Override
    public <T> T execute(String sql, PreparedStatementCallback<T> callback) {
        return run(
                sql,
                reached -> super.execute(sql, (PreparedStatementCallback<T>) statement -> {
                    reached.run();
                    return callback.doInPreparedStatement(statement);
                }));
    }

    @Override
    public <T> T execute(CallableStatementCreator creator, CallableStatementCallback<T> callback) {
        return run(
                null,
                reached -> super.execute(creator, statement -> {
                    reached.run();
                    return callback.doInCallableStatement(statement);
                }));
    }

    @Override
    public <T> T execute(StatementCallback<T> callback) {
        return run(
                null,
                reached -> super.execute((StatementCallback<T>) statement -> {
                    reached.run();
                    return callback.doInStatement(statement);
                }));
    }

    @Override
    public <T> T execute(ConnectionCallback<T> callback) {
        return run(
                null,
                reached -> super.execute((ConnectionCallback<T>) connection -> {
                    reached.run();
                    return callback.doInConnection(connection);
                }));
    }

    private int counting(@Nullable String sql, IntSupplier update) {
        return run(sql, reached -> update.getAsInt(), rows -> rows == 0);
    }

    private <T> T run(@Nullable String sql, Function<Runnable, T> statement) {
        return run(sql, statement, result -> false);
    }

    /** {@code statement} is given what to run before it hands over to a callback of the application's. */
    private <T> T run(@Nullable String sql, Function<Runnable, T> statement, Predicate<T> countedNoRows) {
        MarkedStatement mark = MarkedStatement.mark(
                "a JdbcTemplate or JdbcClient", () -> MarkedStatement.transactionOn(obtainDataSource()), () -> sql);
        if (mark == null) {
            return statement.apply(() -> {});
        }
        T result;
        try {
            result = statement.apply(mark::mayHaveRun);
        } catch (RuntimeException e) {
            mark.failed(e);
            throw e;
        }
        mark.succeeded(countedNoRows.test(result));
        return result;
    }

    private static @Nullable String sqlOf(PreparedStatementCreator creator) {
        return creator instanceof SqlProvider provider ? provider.getSql() : null;
    }

    /** A query that does not show its text is taken at its name. */
    private static String sqlOfQuery(PreparedStatementCreator creator) {
        String sql = sqlOf(creator);
        return sql == null ? "SELECT" : sql;
    }
}
