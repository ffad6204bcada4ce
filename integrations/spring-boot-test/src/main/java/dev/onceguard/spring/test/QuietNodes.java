package dev.onceguard.spring.test;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.turbo.TurboFilter;
import ch.qos.logback.core.spi.FilterReply;
import dev.onceguard.testkit.internal.handle.Handles;
import org.slf4j.LoggerFactory;
import org.slf4j.Marker;

/** Drops the warnings and errors of nodes. Spring and Hibernate rightly log a stack trace for each fault that the check makes up. */
final class QuietNodes extends TurboFilter {

    private QuietNodes() {}

    /** For each check, since Boot resets the logging for each context. */
    static void install() {
        if (LoggerFactory.getILoggerFactory() instanceof LoggerContext logging
                && logging.getTurboFilterList().stream().noneMatch(QuietNodes.class::isInstance)) {
            logging.addTurboFilter(new QuietNodes());
        }
    }

    @Override
    public FilterReply decide(
            Marker marker, Logger logger, Level level, String format, Object[] values, Throwable thrown) {
        return Handles.ofThisThread() != null && level.isGreaterOrEqual(Level.WARN)
                ? FilterReply.DENY
                : FilterReply.NEUTRAL;
    }
}
