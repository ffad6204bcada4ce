package dev.onceguard.spring.internal.client;

import dev.onceguard.spring.internal.transaction.AutoCommit;
import java.lang.reflect.InvocationTargetException;
import java.util.List;
import org.apache.ibatis.cache.CacheKey;
import org.apache.ibatis.executor.Executor;
import org.apache.ibatis.mapping.BoundSql;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.mapping.MappedStatement;
import org.apache.ibatis.plugin.Interceptor;
import org.apache.ibatis.plugin.Intercepts;
import org.apache.ibatis.plugin.Invocation;
import org.apache.ibatis.plugin.Signature;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.ResultHandler;
import org.apache.ibatis.session.RowBounds;
import org.apache.ibatis.session.SqlSessionFactory;
import org.jspecify.annotations.Nullable;

/** Marks MyBatis's writes in {@link AutoCommit}. A select is one too if its text says so, as with {@code INSERT ... RETURNING}. */
@Intercepts({
    @Signature(
            type = Executor.class,
            method = "update",
            args = {MappedStatement.class, Object.class}),
    @Signature(
            type = Executor.class,
            method = "query",
            args = {MappedStatement.class, Object.class, RowBounds.class, ResultHandler.class}),
    // A plugin that stands before this one, as for paging, calls this form.
    @Signature(
            type = Executor.class,
            method = "query",
            args = {
                MappedStatement.class,
                Object.class,
                RowBounds.class,
                ResultHandler.class,
                CacheKey.class,
                BoundSql.class
            }),
    @Signature(
            type = Executor.class,
            method = "queryCursor",
            args = {MappedStatement.class, Object.class, RowBounds.class})
})
public final class MyBatisWrites implements Interceptor {

    private static final MyBatisWrites PLUGIN = new MyBatisWrites();

    private MyBatisWrites() {}

    public static Replacer installer() {
        return Replacer.inPlace(
                List.of(SqlSessionFactory.class, Configuration.class), Configuration.class, configuration -> {
                    if (!configuration.getInterceptors().contains(PLUGIN)) {
                        configuration.addInterceptor(PLUGIN);
                    }
                });
    }

    @Override
    public @Nullable Object intercept(Invocation call) throws Throwable {
        MappedStatement mapped = (MappedStatement) call.getArgs()[0];
        boolean isUpdate = call.getMethod().getName().equals("update");
        Environment environment = mapped.getConfiguration().getEnvironment();
        MarkedStatement statement = MarkedStatement.mark(
                "a MyBatis statement",
                () -> environment == null ? null : MarkedStatement.transactionOn(environment.getDataSource()),
                () -> sqlOf(mapped, call.getArgs()[1], isUpdate));
        if (statement == null) {
            return call.proceed();
        }
        if (!isUpdate) {
            // Reading a row can fail just as a refused write does.
            statement.mayHaveRun();
        }
        try {
            Object result = call.proceed();
            statement.succeeded(Integer.valueOf(0).equals(result));
            return result;
        } catch (InvocationTargetException e) {
            statement.failed(e.getTargetException());
            throw e;
        }
    }

    /** An update's text may depend on a key that is yet to be selected. */
    private static @Nullable String sqlOf(MappedStatement mapped, @Nullable Object parameters, boolean isUpdate) {
        try {
            return mapped.getBoundSql(parameters).getSql();
        } catch (RuntimeException e) {
            return isUpdate ? null : "SELECT";
        }
    }
}
