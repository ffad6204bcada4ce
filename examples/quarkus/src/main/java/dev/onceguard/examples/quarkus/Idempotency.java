package dev.onceguard.examples.quarkus;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.jaxrs.IdempotencyFeature;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import jakarta.ws.rs.container.DynamicFeature;
import jakarta.ws.rs.container.ResourceInfo;
import jakarta.ws.rs.core.FeatureContext;
import jakarta.ws.rs.ext.Provider;

@Provider
public class Idempotency implements DynamicFeature {
    private final IdempotencyFeature feature;

    Idempotency(JdbcIdempotencyStore store) {
        feature = IdempotencyFeature.builder(IdempotencyGuard.of(store))
                .scope(request -> IdempotencyScope.of(
                        request.getSecurityContext().getUserPrincipal().getName()))
                .build();
    }

    @Override
    public void configure(ResourceInfo resource, FeatureContext context) {
        feature.configure(resource, context);
    }
}
