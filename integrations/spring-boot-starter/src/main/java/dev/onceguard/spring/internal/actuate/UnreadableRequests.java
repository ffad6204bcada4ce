package dev.onceguard.spring.internal.actuate;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;

/** Boot takes only flat JSON for an endpoint, and refuses the rest with no reason. An answer given as an object is the likely slip. */
final class UnreadableRequests implements HandlerExceptionResolver, Ordered {

    private static final String REASON =
            "{\"error\":\"Nothing was changed. Send flat JSON, with body or value as a string whose quotes are escaped.\"}";

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception thrown) {
        if (!(thrown instanceof HttpMessageNotReadableException)
                || !String.valueOf(handler).startsWith("Actuator web endpoint 'onceguard-id")) {
            return null;
        }
        response.setStatus(Refused.BAD_INPUT);
        response.setContentType("application/json");
        try {
            response.getWriter().write(REASON);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new ModelAndView();
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
