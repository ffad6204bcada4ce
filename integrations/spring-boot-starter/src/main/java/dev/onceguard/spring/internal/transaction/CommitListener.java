package dev.onceguard.spring.internal.transaction;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;

/** Hears of each transaction's begin, and of its commit after all the callbacks that may still write. */
public final class CommitListener implements TransactionExecutionListener, BeanPostProcessor {

    /** Boot gives listeners only to the managers that it makes itself. */
    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof AbstractPlatformTransactionManager manager
                && !manager.getTransactionExecutionListeners().contains(this)) {
            List<TransactionExecutionListener> listeners = new ArrayList<>(manager.getTransactionExecutionListeners());
            listeners.add(this);
            manager.setTransactionExecutionListeners(listeners);
        }
        return bean;
    }

    @Override
    public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
        if (failure == null && transaction instanceof DefaultTransactionStatus status && mayWrite(status)) {
            // From its begin, so that it hears of the commit before any callback of the application's.
            Participation participation = Participation.current();
            participation.begins(status);
            Attempt.current().ifPresent(attempt -> participation.commit().beginsIn(attempt, status));
        }
    }

    @Override
    public void beforeCommit(TransactionExecution transaction) {
        if (transaction instanceof DefaultTransactionStatus status && mayWrite(status) && !status.isRollbackOnly()) {
            Participation.ifAny().ifPresent(participation -> participation.markCommit(status));
        }
    }

    @Override
    public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
        afterRollback(transaction, failure);
    }

    @Override
    public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
        Attempt.current().ifPresent(attempt -> attempt.open.removeIf(commit -> commit.isOf(transaction)));
    }

    /** One without synchronization, as a broker's is by default, is not the one that this thread's state describes. */
    private static boolean mayWrite(DefaultTransactionStatus status) {
        return status.isNewTransaction() && status.isNewSynchronization() && !status.isReadOnly();
    }
}
