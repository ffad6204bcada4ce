package dev.onceguard.testkit.internal.handle;

import dev.onceguard.testkit.internal.handle.Proxies.Invocation;
import dev.onceguard.testkit.internal.node.Deed;
import dev.onceguard.testkit.internal.node.Gate;
import dev.onceguard.testkit.internal.node.Passage;
import dev.onceguard.testkit.internal.node.Point;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLRecoverableException;
import java.sql.Statement;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A connection and its statements, whose writes and commits are points. */
final class ConnectionHandle {

    /** They change nothing once the connection is cut, and frameworks log their failures at length. */
    private static final Set<String> TIDYING = Set.of("close", "clearWarnings", "clearBatch", "clearParameters");

    final Connection proxy;
    private final Gate gate;
    private final Session session;

    ConnectionHandle(Connection connection, Session session, Gate gate) {
        this.gate = gate;
        this.session = session;
        this.proxy = Proxies.of(Connection.class, connection, this::onConnection);
    }

    private @Nullable Object onConnection(Invocation call) throws Throwable {
        if (isCut()) {
            return call.name().equals("isClosed") ? true : call.name().equals("isValid") ? false : refuse(call);
        }
        switch (call.name()) {
            case "close" -> session.close();
            case "commit" -> commit(call);
            case "setAutoCommit" -> {
                if (Boolean.TRUE.equals(call.first()) && session.isInTransaction()) {
                    commit(call);
                } else {
                    call.run();
                }
            }
            case "rollback" -> {
                call.run();
                if (call.first() == null) {
                    session.rolledBack();
                }
            }
            default -> {
                Object result = call.run();
                return result instanceof Statement statement
                        ? Proxies.of(call.method().getReturnType(), statement, new StatementHandle(call.first()))
                        : result;
            }
        }
        return null;
    }

    private boolean isCut() {
        return session.hasEnded() || (gate.isGone() && !Gate.isInside());
    }

    private @Nullable Object refuse(Invocation call) throws SQLException {
        if (TIDYING.contains(call.name())) {
            return null;
        }
        gate.requireAlive();
        throw new SQLRecoverableException("The connection is closed", "08003");
    }

    private @Nullable Object commit(Invocation call) throws Throwable {
        return send(Point.Kind.COMMIT, "the commit", call);
    }

    private @Nullable Object send(Point.Kind kind, String name, Gate.Work work) throws Throwable {
        if (Gate.isInside()) {
            Object result = work.run();
            if (kind == Point.Kind.COMMIT) {
                session.committed();
            }
            return result;
        }
        Point point = Point.here(kind, name);
        return gate.pass(point, new Passage() {
            @Override
            public @Nullable Object run() throws Throwable {
                return work.run();
            }

            @Override
            public Deed deed(@Nullable Object result, boolean failed) {
                if (kind == Point.Kind.COMMIT) {
                    List<Deed.Effect> effects = session.committed();
                    return failed ? Deed.of("fails to commit") : Deed.of("commits", effects);
                }
                return failed || kind == Point.Kind.READ
                        ? Deed.of("fails to run " + name)
                        : Deed.of("runs " + name, session.wrote(point));
            }

            @Override
            public Object timeOut() throws SQLException {
                session.cut();
                throw new SQLRecoverableException("The connection broke before the reply came", "08S01");
            }
        });
    }

    private final class StatementHandle implements Proxies.Handle {

        /** The prepared text, or the latest of a batch. */
        private String sql;

        StatementHandle(@Nullable Object prepared) {
            this.sql = prepared instanceof String text ? text : "";
        }

        @Override
        public @Nullable Object on(Invocation call) throws Throwable {
            if (isCut()) {
                return call.name().equals("isClosed") ? true : refuse(call);
            }
            boolean executes = call.name().startsWith("execute");
            if ((executes || call.name().equals("addBatch")) && call.first() instanceof String text) {
                sql = text;
            }
            if (!executes) {
                return call.name().equals("getConnection") ? proxy : call.run();
            }
            SqlText text = SqlText.of(sql);
            if (text.commits()) {
                return commit(call);
            }
            return send(text.writes() ? Point.Kind.WRITE : Point.Kind.READ, text.name(), () -> {
                session.sending(text);
                Object result = call.run();
                if (text.rollsBack()) {
                    session.rolledBack();
                }
                return result;
            });
        }
    }
}
