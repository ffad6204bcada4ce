package dev.onceguard.spring.internal.web;

import dev.onceguard.servlet.ProblemFormat;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * What the application has chosen for all its controllers.
 *
 * @param problems asked late, since filters are made before most beans
 * @param placeholders resolves those in the name of a header
 */
public record HttpSettings(
        long maxRequestBytes,
        IntPredicate storedStatuses,
        Supplier<ProblemFormat> problems,
        UnaryOperator<String> placeholders) {}
