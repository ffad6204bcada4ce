package dev.onceguard.spring.test;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.spring.internal.StandIn;
import dev.onceguard.testkit.internal.handle.Handles;
import dev.onceguard.testkit.internal.node.Gate;
import java.sql.Connection;
import javax.sql.DataSource;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.core.task.TaskDecorator;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/** Makes the application's guards, pools and executors serve the node whose thread calls them. */
final class Infrastructure implements BeanPostProcessor {

    private static final String DECORATOR = "taskDecorator";

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof ThreadPoolTaskExecutor || bean instanceof SimpleAsyncTaskExecutor) {
            // Neither has a getter for the application's own decorator.
            DirectFieldAccessor fields = new DirectFieldAccessor(bean);
            TaskDecorator own = (TaskDecorator) fields.getPropertyValue(DECORATOR);
            fields.setPropertyValue(
                    DECORATOR, (TaskDecorator) task -> NodeTasks.adopt(own == null ? task : own.decorate(task)));
        }
        return bean;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        return forNodes(bean, name);
    }

    /** Returns any other kind of bean as it is. */
    static Object forNodes(Object bean, String name) {
        if (bean instanceof IdempotencyGuard guard) {
            return Handles.guard(guard, Handles::ofThisThread);
        }
        return bean instanceof DataSource source ? sourceForNodes(source, name, false) : bean;
    }

    /**
     * @param late whether it is behind a lazy proxy, which borrows a transaction's connection for its first statement. That may be
     *     the store's, which would otherwise get a connection that is no node's.
     */
    private static DataSource sourceForNodes(DataSource given, String name, boolean late) {
        DataSource source = StandIn.behind(given, DataSource.class);
        // What a lazy or a transaction-aware proxy lends is not yet, or not only, its borrower's connection.
        if (source instanceof DelegatingDataSource wrapper && wrapper.getTargetDataSource() != null) {
            wrapper.setTargetDataSource(sourceForNodes(
                    wrapper.getTargetDataSource(), name, late || wrapper instanceof LazyConnectionDataSourceProxy));
            return wrapper;
        }
        return (DataSource) StandIns.of(source, name, call -> {
            Handles node = Handles.ofThisThread();
            return node != null && call.getMethod().getName().equals("getConnection") && (late || !Gate.isInside())
                    ? node.lend((Connection) requireNonNull(Gate.inside(call::proceed)))
                    : call.proceed();
        });
    }
}
