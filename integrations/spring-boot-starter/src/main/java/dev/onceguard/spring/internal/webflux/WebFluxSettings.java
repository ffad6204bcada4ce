package dev.onceguard.spring.internal.webflux;

import dev.onceguard.webflux.ProblemFormat;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;

/**
 * What the application has chosen for all its controllers.
 *
 * @param placeholders resolves those in the name of a header
 */
public record WebFluxSettings(
        long maxRequestBytes,
        IntPredicate storedStatuses,
        ProblemFormat problems,
        UnaryOperator<String> placeholders) {}
