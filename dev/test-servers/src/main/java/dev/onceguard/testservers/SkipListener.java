package dev.onceguard.testservers;

import java.nio.file.Path;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;

/** Notes each suite that lacked its server for the {@link SkipReport}. JUnit finds it as a service. */
public final class SkipListener implements TestExecutionListener {
    /** For the service loader. */
    public SkipListener() {}

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        String root = System.getProperty("onceguard.root");
        if (root != null && result.getThrowable().orElse(null) instanceof NoServerException skip) {
            SkipReport.note(Path.of(root), suiteOf(test), String.valueOf(skip.getMessage()));
        }
    }

    private static String suiteOf(TestIdentifier test) {
        Object source = test.getSource().orElse(null);
        if (source instanceof MethodSource method) {
            return method.getClassName();
        }
        return source instanceof ClassSource type ? type.getClassName() : test.getDisplayName();
    }
}
