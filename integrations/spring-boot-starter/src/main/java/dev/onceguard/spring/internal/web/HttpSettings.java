package dev.onceguard.spring.internal.web;

import dev.onceguard.http.ProblemFormat;
import jakarta.servlet.http.HttpServletRequest;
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
        Supplier<ProblemFormat<? super HttpServletRequest>> problems,
        UnaryOperator<String> placeholders) {}
