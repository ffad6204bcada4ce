package dev.onceguard.spring.internal;

import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** A mistake in the application's set-up, with what to do about it. */
public final class SetupException extends IllegalStateException {

    private static final long serialVersionUID = 1L;

    private final String problem;
    private final String action;

    public SetupException(String problem, String action) {
        super(problem + " " + action);
        this.problem = problem;
        this.action = action;
    }

    /** Has Boot print the two in place of a stack trace. */
    public static final class Analyzer extends AbstractFailureAnalyzer<SetupException> {
        @Override
        protected FailureAnalysis analyze(Throwable rootFailure, SetupException cause) {
            return new FailureAnalysis(cause.problem, cause.action, cause);
        }
    }
}
