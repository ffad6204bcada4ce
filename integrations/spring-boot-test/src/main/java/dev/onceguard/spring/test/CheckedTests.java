package dev.onceguard.spring.test;

import dev.onceguard.spring.internal.StandIn;
import dev.onceguard.spring.internal.messaging.ListenerAdvice;
import dev.onceguard.testkit.internal.check.Framework;
import dev.onceguard.testkit.internal.check.Subject;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.context.ApplicationContext;
import org.springframework.test.context.TestContext;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.test.context.TestExecutionListener;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Stands around the checks of every Spring test, so that one which lacks the annotation comes as far as being told so. */
final class CheckedTests implements TestExecutionListener {

    private static final boolean HAS_WEB = isPresent("org.springframework.web.servlet.DispatcherServlet");
    private static final boolean HAS_LOGBACK = isPresent("ch.qos.logback.classic.LoggerContext");
    private static final Pattern IN_MEMORY = Pattern.compile("java\\.util\\.|com\\.github\\.benmanes\\.caffeine\\.");

    static boolean isPresent(String className) {
        return ClassUtils.isPresent(className, CheckedTests.class.getClassLoader());
    }

    /** Gives the test its fakes themselves, whose fields are current also between two calls. */
    @Override
    public void prepareTestInstance(TestContext test) {
        if (!TestContextAnnotationUtils.hasAnnotation(test.getTestClass(), EnableCrashCheck.class)) {
            return;
        }
        Object instance = test.getTestInstance();
        ReflectionUtils.doWithFields(
                instance.getClass(),
                field -> {
                    if (field.get(instance) instanceof StandIn service && !(service instanceof DataSource)) {
                        field.set(instance, StandIn.behind(service, Object.class));
                    }
                },
                field -> !Modifier.isStatic(field.getModifiers()) && field.trySetAccessible());
    }

    @Override
    public void beforeTestMethod(TestContext test) {
        Framework.enter(call -> around(call, test.getApplicationContext()));
    }

    @Override
    public void afterTestMethod(TestContext test) {
        Framework.leave();
    }

    private static Subject.Call around(Subject.Call call, ApplicationContext context) {
        if (TransactionSynchronizationManager.isActualTransactionActive()) {
            throw new IllegalStateException(
                    "A crash check cannot run in a @Transactional test: its nodes commit on their own"
                            + " threads, and would not see what setUp() writes. Remove the annotation, or give this method"
                            + " @Transactional(propagation = NOT_SUPPORTED), and empty the tables in setUp().");
        }
        if (HAS_LOGBACK) {
            QuietNodes.install();
        }
        boolean enabled = context.containsBean(Services.class.getName());
        List<Runnable> surroundings = ThreadContext.capture();
        Subject.Call answering = HAS_WEB ? new HttpAnswers(call, context) : call;
        // The thread ends with its try, so nothing has to be put back.
        return node -> {
            surroundings.forEach(Runnable::run);
            if (enabled) {
                emptyCachesInMemory(context);
            }
            // The check redelivers, as a container would, and so a listener need not sleep through a lease.
            ListenerAdvice.containerWaits(true);
            try {
                return answering.on(node);
            } catch (Throwable e) {
                NodeTasks.finish(node);
                throw e;
            }
        };
    }

    /** A try stands for another process, which would not find what an earlier one has cached. */
    private static void emptyCachesInMemory(ApplicationContext context) {
        context.getBeansOfType(CacheManager.class, false, false).values().stream()
                .flatMap(
                        manager -> List.copyOf(manager.getCacheNames()).stream().map(manager::getCache))
                .filter(Objects::nonNull)
                .filter(cache -> IN_MEMORY
                        .matcher(cache.getNativeCache().getClass().getName())
                        .lookingAt())
                .forEach(Cache::invalidate);
    }
}
