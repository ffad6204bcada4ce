package dev.onceguard.examples.http;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.json.JsonFingerprint;
import dev.onceguard.servlet.IdempotencyFilter;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterRegistration;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletContextEvent;
import jakarta.servlet.ServletContextListener;
import java.util.EnumSet;

/** The part that is the same in any servlet container. */
final class PaymentsApplication implements ServletContextListener {

    private final IdempotencyGuard guard = IdempotencyGuard.of(CaffeineIdempotencyStore.create());

    @Override
    public void contextInitialized(ServletContextEvent event) {
        ServletContext context = event.getServletContext();
        context.addServlet("payments", new PaymentsServlet()).addMapping("/payments");

        Filter filter = IdempotencyFilter.builder(guard)
                .scope(request -> IdempotencyScope.of(request.getRemoteUser()))
                .jsonFingerprint(JsonFingerprint.create()::of)
                .build();
        FilterRegistration.Dynamic registration = context.addFilter("idempotency", filter);
        registration.setAsyncSupported(true);
        registration.addMappingForUrlPatterns(EnumSet.of(DispatcherType.REQUEST, DispatcherType.ASYNC), true, "/*");
    }
}
