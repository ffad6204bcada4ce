package dev.onceguard.spring.internal.client;

import dev.onceguard.spring.internal.transaction.AutoCommit;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jooq.Configuration;
import org.jooq.DSLContext;
import org.jooq.ExecuteContext;
import org.jooq.ExecuteListener;
import org.jooq.ExecuteListenerProvider;
import org.jooq.ExecuteType;
import org.jooq.Query;
import org.jooq.TransactionContext;
import org.jooq.TransactionListener;
import org.jooq.TransactionListenerProvider;
import org.jooq.TransactionProvider;
import org.jooq.impl.DataSourceConnectionProvider;
import org.jooq.impl.DefaultConfiguration;
import org.jooq.impl.DefaultTransactionProvider;
import org.jooq.impl.ThreadLocalTransactionProvider;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Marks jOOQ's writes in {@link AutoCommit}. Each execution has a listener of its own. */
@SuppressWarnings("serial") // It lives for one execution.
public final class JooqWrites implements ExecuteListener {

    private enum Provider implements ExecuteListenerProvider {
        INSTANCE;

        @Override
        public ExecuteListener provide() {
            return new JooqWrites();
        }
    }

    /** Notes a transaction that jOOQ runs by itself, in the configuration that its statements get. */
    private enum OwnTransactions implements TransactionListener, TransactionListenerProvider {
        INSTANCE;

        /** Under a {@link ThreadLocalTransactionProvider}, statements keep the configuration that they had. */
        private static final ThreadLocal<List<TransactionContext>> OF_THREAD = ThreadLocal.withInitial(ArrayList::new);

        static void watch(DefaultConfiguration configuration) {
            configuration.setAppending(new TransactionListenerProvider[] {INSTANCE});
            if (configuration.transactionProvider() instanceof ThreadLocalTransactionProvider) {
                configuration.data(ThreadLocalTransactionProvider.class, true);
            }
        }

        static boolean include(ExecuteContext execution) {
            Configuration configuration = execution.configuration();
            return configuration.data(INSTANCE) != null
                    || (configuration.data(ThreadLocalTransactionProvider.class) != null
                            && !OF_THREAD.get().isEmpty());
        }

        @Override
        public TransactionListener provide() {
            return this;
        }

        @Override
        public void beginEnd(TransactionContext transaction) {
            TransactionProvider provider = transaction.configuration().transactionProvider();
            if (provider instanceof ThreadLocalTransactionProvider) {
                OF_THREAD.get().add(transaction);
            } else if (provider instanceof DefaultTransactionProvider) {
                transaction.configuration().data(INSTANCE, true);
            }
        }

        @Override
        public void commitEnd(TransactionContext transaction) {
            OF_THREAD.get().remove(transaction);
        }

        @Override
        public void rollbackEnd(TransactionContext transaction) {
            OF_THREAD.get().remove(transaction);
        }
    }

    private boolean begun;
    private boolean sent;
    private @Nullable MarkedStatement statement;

    private JooqWrites() {}

    /** Also for a generated DAO, which keeps the configuration in a field. */
    public static Replacer installer() {
        return Replacer.inPlace(
                List.of(DSLContext.class, Configuration.class), DefaultConfiguration.class, configuration -> {
                    List<ExecuteListenerProvider> providers =
                            new ArrayList<>(List.of(configuration.executeListenerProviders()));
                    if (!providers.contains(Provider.INSTANCE)) {
                        providers.add(Provider.INSTANCE);
                        configuration.set(providers.toArray(ExecuteListenerProvider[]::new));
                        OwnTransactions.watch(configuration);
                    }
                });
    }

    /** Not earlier, since jOOQ also renders statements that it only collects for a batch. */
    @Override
    public void prepareStart(ExecuteContext execution) {
        begin(execution);
    }

    /** A statement that is kept is not prepared again. */
    @Override
    public void executeStart(ExecuteContext execution) {
        begin(execution);
        sent = true;
    }

    private void begin(ExecuteContext execution) {
        if (!begun) {
            begun = true;
            statement = MarkedStatement.mark(
                    "a jOOQ statement",
                    // On a bare pool, jOOQ stays out of Spring's transaction.
                    () -> TransactionSynchronizationManager.isActualTransactionActive()
                                    && !OwnTransactions.include(execution)
                            ? MarkedStatement.ifInTransaction(execution.connection())
                            : null,
                    () -> execution.type() == ExecuteType.BATCH ? null : execution.sql());
        }
    }

    /** The execution's own configuration hides its provider. */
    private static boolean borrowsConnection(@Nullable Query query) {
        Configuration configuration = query == null ? null : query.configuration();
        return configuration != null && configuration.connectionProvider() instanceof DataSourceConnectionProvider;
    }

    @Override
    public void executeEnd(ExecuteContext execution) {
        if (statement != null) {
            // On a connection of its own, as under batched(), a statement may only have been queued.
            statement.succeeded(execution.rows() == 0 && borrowsConnection(execution.query()));
            statement = null;
        }
    }

    @Override
    public void exception(ExecuteContext execution) {
        SQLException failure = execution.sqlException();
        if (statement != null && !sent) {
            statement.wasNotSent();
        } else if (statement != null && failure != null) {
            statement.failed(failure);
        }
        statement = null;
    }
}
