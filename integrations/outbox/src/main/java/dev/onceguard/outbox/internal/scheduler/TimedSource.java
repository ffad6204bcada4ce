package dev.onceguard.outbox.internal.scheduler;

import static java.util.Objects.requireNonNull;

import dev.onceguard.jdbc.internal.Deadline;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.jdbc.internal.pool.Loan;
import dev.onceguard.outbox.internal.table.OutboxDatabase;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import javax.sql.DataSource;

/** Gives db-scheduler connections with a deadline. It sets none, so one silent connection would end its polls for good. */
final class TimedSource {

    private TimedSource() {}

    static DataSource of(OutboxDatabase database) {
        return (DataSource) Proxy.newProxyInstance(
                TimedSource.class.getClassLoader(), new Class<?>[] {DataSource.class}, (proxy, method, arguments) -> {
                    if (!method.getName().equals("getConnection")) {
                        throw new UnsupportedOperationException(method.getName());
                    }
                    Connection connection = database.connect();
                    Loan loan = new Loan(connection, connection::close);
                    return closingBy(loan.and(() -> Deadline.on(connection)), connection);
                });
    }

    private static Object closingBy(Undo giveBack, Connection connection) {
        return Proxy.newProxyInstance(
                TimedSource.class.getClassLoader(), new Class<?>[] {Connection.class}, (proxy, method, arguments) -> {
                    if (method.getName().equals("close")) {
                        giveBack.close();
                        return null;
                    }
                    try {
                        return method.invoke(connection, arguments);
                    } catch (InvocationTargetException e) {
                        throw requireNonNull(e.getCause());
                    }
                });
    }
}
