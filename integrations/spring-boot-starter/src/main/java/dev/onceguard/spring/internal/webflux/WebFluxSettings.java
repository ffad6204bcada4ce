package dev.onceguard.spring.internal.webflux;

import dev.onceguard.http.ProblemFormat;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import org.springframework.web.server.ServerWebExchange;

/**
 * What the application has chosen for all its controllers.
 *
 * @param placeholders resolves those in the name of a header
 */
public record WebFluxSettings(
        long maxRequestBytes,
        IntPredicate storedStatuses,
        ProblemFormat<? super ServerWebExchange> problems,
        UnaryOperator<String> placeholders) {}
