package dev.onceguard.examples.live;

import static java.util.Objects.requireNonNull;

import dev.onceguard.examples.live.Step.Status;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Holds a worker before each prepared statement, commit and rollback, and notes what the database answers. */
final class Gate {

    /** Questions about the server and the table's definition, which are no part of a race. */
    private static final Pattern ABOUT_THE_TABLE =
            Pattern.compile("information_schema|VERSION\\(\\)|DATABASE\\(\\)|CURRENT_SCHEMA");

    private static final int BYTES_SHOWN = 6;

    private interface Interceptor {
        @Nullable
        Object intercept(Call call) throws Throwable;
    }

    private record Call(Object target, Method method, List<@Nullable Object> arguments) {
        String name() {
            return method.getName();
        }

        @Nullable
        Object proceed() throws Throwable {
            try {
                return method.invoke(target, arguments.toArray());
            } catch (InvocationTargetException e) {
                throw requireNonNull(e.getCause());
            }
        }
    }

    private final Worker worker;

    private Gate(Worker worker) {
        this.worker = worker;
    }

    /** Other threads pass, so whatever uses the source can be set up before the worker starts. */
    static DataSource around(DataSource source, Worker worker) {
        return wrap(DataSource.class, source, call -> {
            Object result = call.proceed();
            return result instanceof Connection connection && worker.isCurrentThread()
                    ? new Gate(worker).gated(connection)
                    : result;
        });
    }

    private Connection gated(Connection connection) {
        return wrap(Connection.class, connection, call -> switch (call.name()) {
            case "prepareStatement" ->
                gated(
                        (PreparedStatement) requireNonNull(call.proceed()),
                        String.valueOf(call.arguments().get(0)));
            case "commit", "rollback" -> {
                Step step = worker.hold(call.name().toUpperCase(Locale.ROOT), List.of());
                Object result = send(call, step);
                worker.setHoldsLocks(false);
                step.end(Status.DONE, "done");
                yield result;
            }
            default -> call.proceed();
        });
    }

    private PreparedStatement gated(PreparedStatement statement, String sql) {
        if (ABOUT_THE_TABLE.matcher(sql).find()) {
            return statement;
        }
        Map<Integer, String> values = new TreeMap<>();
        return wrap(PreparedStatement.class, statement, call -> {
            List<@Nullable Object> arguments = call.arguments();
            if (call.name().startsWith("set") && arguments.size() > 1 && arguments.get(0) instanceof Integer index) {
                values.put(index, call.name().equals("setNull") ? "NULL" : spell(arguments.get(1)));
            }
            if (!call.name().startsWith("execute")) {
                return call.proceed();
            }
            Step step = worker.hold(sql, List.copyOf(values.values()));
            Object result = send(call, step);
            if (result instanceof ResultSet rows) {
                return counted(rows, step);
            }
            worker.setHoldsLocks(!statement.getConnection().getAutoCommit());
            step.end(Status.DONE, result instanceof Integer count ? rows(count) + " affected" : "done");
            return result;
        });
    }

    private static ResultSet counted(ResultSet rows, Step step) {
        AtomicInteger count = new AtomicInteger();
        step.end(Status.DONE, "no row found");
        return wrap(ResultSet.class, rows, call -> {
            Object result = call.proceed();
            if (call.name().equals("next") && result instanceof Boolean found && found) {
                step.end(Status.DONE, rows(count.incrementAndGet()) + " found");
            }
            return result;
        });
    }

    private static @Nullable Object send(Call call, Step step) throws Throwable {
        try {
            return call.proceed();
        } catch (SQLException e) {
            step.end(Status.FAILED, String.valueOf(e.getMessage()).replaceFirst("(?s); SQL statement:.*", ""));
            throw e;
        }
    }

    private static String rows(int count) {
        return count + (count == 1 ? " row" : " rows");
    }

    private static String spell(@Nullable Object value) {
        if (value instanceof byte[] bytes) {
            String start = HexFormat.of().formatHex(bytes, 0, Math.min(bytes.length, BYTES_SHOWN));
            return "0x" + start + (bytes.length > BYTES_SHOWN ? "…" : "");
        }
        return String.valueOf(value);
    }

    private static <T> T wrap(Class<T> type, T target, Interceptor interceptor) {
        return type.cast(Proxy.newProxyInstance(
                Gate.class.getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, arguments) -> interceptor.intercept(
                        new Call(target, method, arguments == null ? List.of() : Arrays.asList(arguments)))));
    }
}
