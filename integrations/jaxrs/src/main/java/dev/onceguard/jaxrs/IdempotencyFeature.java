package dev.onceguard.jaxrs;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.http.HttpRules;
import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.container.DynamicFeature;
import jakarta.ws.rs.container.ResourceInfo;
import jakarta.ws.rs.core.Feature;
import jakarta.ws.rs.core.FeatureContext;
import jakarta.ws.rs.core.HttpHeaders;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Runs a request once per idempotency key, and replays its response, on Jersey, RESTEasy and Quarkus.
 *
 * <pre>{@code
 * Feature feature = IdempotencyFeature.builder(guard)
 *         .scope(request -> IdempotencyScope.of(request.getSecurityContext().getUserPrincipal().getName()))
 *         .build();
 * }</pre>
 *
 * <p>It claims the key after all other request filters, so a replay passes authentication and role checks again. Immutable and
 * thread-safe.
 */
public final class IdempotencyFeature implements Feature {
    /** The response header that is {@code true} on a replay. */
    public static final String REPLAYED_HEADER = HttpRules.REPLAYED_HEADER;

    private final Identifier identifier;
    private final ProblemFormat problems;
    private final boolean annotatedOnly;

    private IdempotencyFeature(Identifier identifier, ProblemFormat problems, boolean annotatedOnly) {
        this.identifier = identifier;
        this.problems = problems;
        this.annotatedOnly = annotatedOnly;
    }

    /** Starts a feature, which needs a {@linkplain Builder#scope scope}. */
    public static Builder builder(IdempotencyGuard guard) {
        return new Builder(HttpRules.builder(guard));
    }

    /**
     * Returns the reservation of a request that is being guarded, for its {@link Reservation#downstreamKey}, its steps or {@link
     * Reservation#completeIn}. Call it on the resource method's thread. The feature ends the reservation.
     *
     * @param headers the request's, as {@code @Context} gives them
     */
    public static Optional<Reservation> reservation(HttpHeaders headers) {
        return Exchange.of(headers).map(Exchange::reservation);
    }

    /**
     * Tells of work that may outlive a timeout of its request. Retries then get 409 until it ends, and run again only if it failed.
     * Call it on the resource method's thread. It does nothing for a request that is not guarded.
     *
     * @param work the work itself, and not a stage that times out
     */
    public static void workEndsWith(HttpHeaders headers, CompletionStage<?> work) {
        requireNonNull(work, "work");
        Exchange.of(headers).ifPresent(exchange -> exchange.workEndsWith(work));
    }

    /**
     * Guards the application's resources.
     *
     * @throws IllegalStateException on Quarkus REST, which needs {@link #configure(ResourceInfo, FeatureContext)}
     */
    @Override
    public boolean configure(FeatureContext context) {
        Framework framework = Framework.of(context);
        if (framework instanceof Quarkus) {
            throw new IllegalStateException("Quarkus lets no Feature see its resources. Make your provider a"
                    + " DynamicFeature, which calls feature.configure(resource, context).");
        }
        context.register(new EachResource(framework));
        return true;
    }

    /**
     * Guards one resource method if the settings cover it. On Quarkus REST, call it from a {@link DynamicFeature}.
     *
     * @throws IllegalStateException on any other framework, or if the method is {@link Idempotent} and its HTTP method is not one
     *     of {@link Builder#methods}
     */
    public void configure(ResourceInfo resource, FeatureContext context) {
        if (!Quarkus.owns(context)) {
            throw new IllegalStateException("Only Quarkus REST takes a DynamicFeature. Register the feature itself.");
        }
        new EachResource(new Quarkus()).configure(resource, context);
    }

    final class EachResource implements DynamicFeature {
        private final Framework framework;

        EachResource(Framework framework) {
            this.framework = framework;
        }

        @Override
        public void configure(ResourceInfo resource, FeatureContext context) {
            ResourceMethod method = new ResourceMethod(resource.getResourceClass(), resource.getResourceMethod());
            if (method.isGuarded(identifier.rules(), annotatedOnly)) {
                new ResourceFilter(identifier, problems, method, framework).registerIn(context);
            }
        }
    }

    /** Collects a feature's settings. Its functions may read the entity stream. Not thread-safe. */
    public static final class Builder {
        private final HttpRules.Builder rules;
        private @Nullable Function<? super ContainerRequestContext, IdempotencyScope> scope;
        private @Nullable Function<? super ContainerRequestContext, @Nullable String> key;
        private @Nullable Function<? super ContainerRequestContext, PayloadFingerprint> fingerprint;
        private @Nullable Function<? super ContainerRequestContext, PayloadFingerprint> alsoCompared;
        private ProblemFormat problems = ProblemFormat.standard();
        private boolean annotatedOnly;

        private Builder(HttpRules.Builder rules) {
            this.rules = rules;
        }

        /**
         * Says who is calling, so that one caller never sees another's answer. Required. A request gets 400 if the function fails on
         * a null.
         */
        public Builder scope(Function<? super ContainerRequestContext, IdempotencyScope> scope) {
            this.scope = requireNonNull(scope, "scope");
            return this;
        }

        /** Guards only the resources that are {@link Idempotent}. The default is all. */
        public Builder annotatedOnly() {
            this.annotatedOnly = true;
            return this;
        }

        /** Takes the key from elsewhere than the header, such as a webhook's event id. The function gives null if there is none. */
        public Builder key(Function<? super ContainerRequestContext, @Nullable String> key) {
            this.key = requireNonNull(key, "key");
            return this;
        }

        /** Sets whether a request without a key gets 400, which is the default, or runs unguarded. */
        public Builder keyRequired(boolean keyRequired) {
            rules.keyRequired(keyRequired);
            return this;
        }

        /** Sets the HTTP methods to guard. The default is POST and PATCH. */
        public Builder methods(String first, String... more) {
            rules.methods(first, more);
            return this;
        }

        /** Replaces the whole fingerprint, which by default covers the method, the path, the query and the body. */
        public Builder fingerprint(Function<? super ContainerRequestContext, PayloadFingerprint> fingerprint) {
            this.fingerprint = requireNonNull(fingerprint, "fingerprint");
            return this;
        }

        /**
         * Sets how a body is compared, unless it is a form or an upload. The default is byte for byte. The function must not change
         * the array.
         */
        public Builder bodyFingerprint(Function<byte[], PayloadFingerprint> bodyFingerprint) {
            rules.bodyFingerprint(bodyFingerprint);
            return this;
        }

        /** Takes the place of {@link #bodyFingerprint}, for bodies of a JSON type. Others are compared byte for byte. */
        public Builder jsonFingerprint(Function<byte[], PayloadFingerprint> json) {
            rules.jsonFingerprint(json);
            return this;
        }

        /** Adds to the default fingerprint, as for a header that names an account. Records from before this was set still match. */
        public Builder alsoCompare(Function<? super ContainerRequestContext, PayloadFingerprint> more) {
            this.alsoCompared = requireNonNull(more, "more");
            return this;
        }

        /**
         * Sets which statuses are stored. After any other, the same request may run again. The default is 2xx, 3xx and 4xx, except
         * 401, 403, 408, 409, 425 and 429. An exception counts as the status that it is mapped to.
         */
        public Builder storeWhen(IntPredicate status) {
            rules.storeWhen(status);
            return this;
        }

        /** Sets the body of the feature's own answers. The default is {@link ProblemFormat#standard()}. */
        public Builder problemFormat(ProblemFormat format) {
            this.problems = requireNonNull(format, "format");
            return this;
        }

        /** Adds to the response headers that are never stored: cookies, and those of one connection or one request. */
        public Builder omitHeaders(String first, String... more) {
            rules.omitHeaders(first, more);
            return this;
        }

        /**
         * Sets the largest request body. A larger one gets 413. The default is 10 MiB, and the most 1 GiB. Bodies share a sixteenth
         * of the heap, and those that do not fit go to {@code java.io.tmpdir}.
         */
        public Builder maxRequestBytes(long maxRequestBytes) {
            rules.maxRequestBytes(maxRequestBytes);
            return this;
        }

        /**
         * Returns the feature.
         *
         * @throws IllegalStateException if there is no scope
         * @throws IllegalArgumentException if {@code maxRequestBytes} is outside its limits
         */
        public IdempotencyFeature build() {
            if (scope == null) {
                throw new IllegalStateException("The feature needs a scope that says who is calling, or one caller"
                        + " could get another's answer. For example: .scope(request ->"
                        + " IdempotencyScope.of(request.getSecurityContext().getUserPrincipal().getName()))");
            }
            return new IdempotencyFeature(
                    new Identifier(rules.build(), scope, key, fingerprint, alsoCompared), problems, annotatedOnly);
        }
    }
}
