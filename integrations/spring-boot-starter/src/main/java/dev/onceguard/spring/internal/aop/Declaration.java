package dev.onceguard.spring;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.expression.ParseException;
import org.springframework.util.ClassUtils;

/** What one {@link Idempotent} annotation says, checked against its method. */
final class Declaration {

    enum Kind {
        /** A controller's method, which the servlet filter guards before its arguments exist. */
        REQUEST,
        /** A controller's method whose expressions need its arguments. */
        HANDLER,
        LISTENER,
        PLAIN
    }

    private static final List<String> HANDLERS = List.of(
            "org.springframework.web.bind.annotation.RequestMapping",
            "org.springframework.web.service.annotation.HttpExchange");

    /** Kafka's, JMS's and RabbitMQ's annotations all carry the first, for methods and for class-level listeners' handlers. */
    private static final List<String> LISTENERS = List.of(
            "org.springframework.messaging.handler.annotation.MessageMapping",
            "org.springframework.kafka.annotation.KafkaListeners",
            "org.springframework.jms.annotation.JmsListeners",
            "org.springframework.amqp.rabbit.annotation.RabbitListeners");

    /** The same annotation marks what a WebSocket's users send, and their keys are not to be shared. */
    private static final String CONTROLLER = "org.springframework.stereotype.Controller";

    private static final List<String> CHECKS_OF_RESULTS = List.of(
            "org.springframework.security.access.prepost.PostAuthorize",
            "org.springframework.security.access.prepost.PostFilter");

    final Class<?> type;
    final Method method;
    final String name;
    final Kind kind;
    final @Nullable Spel key;
    final @Nullable Spel scope;
    final @Nullable Spel fingerprint;
    final @Nullable Duration retention;
    final boolean keyRequired;
    final boolean transactional;
    final boolean named;

    Declaration(Class<?> type, Method method, Idempotent annotation, ConfigurableListableBeanFactory beans) {
        this.type = type;
        this.method = method;
        this.name = annotation.name().isEmpty() ? type.getSimpleName() + "." + method.getName() : annotation.name();
        this.keyRequired = annotation.keyRequired();
        MergedAnnotations annotations = MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY);
        this.named = !annotation.name().isEmpty();
        this.transactional = Stream.of(
                        annotations, MergedAnnotations.from(type, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY))
                .flatMap(MergedAnnotations::stream)
                .anyMatch(each -> each.getType().getSimpleName().equals("Transactional"));
        boolean handler = HANDLERS.stream().anyMatch(annotations::isPresent);
        try {
            IdempotencyScope.of(name);
            this.key = Spel.parse(annotation.key(), method, handler, beans);
            this.scope = Spel.parse(annotation.scope(), method, handler, beans);
            this.fingerprint = Spel.parse(annotation.fingerprint(), method, handler, beans);
            this.retention = annotation.retention().isEmpty()
                    ? null
                    : DurationStyle.detectAndParse(requireNonNull(beans.resolveEmbeddedValue(annotation.retention())));
        } catch (IllegalArgumentException | InvalidKeyException | ParseException e) {
            throw mistake("is not valid: " + e.getMessage(), "Correct the annotation.");
        }
        if (handler) {
            this.kind = Stream.of(key, scope, fingerprint).anyMatch(spel -> spel != null && spel.needsArguments())
                    ? Kind.HANDLER
                    : Kind.REQUEST;
        } else {
            boolean listener = LISTENERS.stream().anyMatch(annotations::isPresent)
                    && !MergedAnnotations.from(type).isPresent(CONTROLLER);
            this.kind = listener ? Kind.LISTENER : Kind.PLAIN;
        }
        check();
    }

    boolean isController() {
        return kind == Kind.REQUEST || kind == Kind.HANDLER;
    }

    /** Apart from the other checks, since beans may be defined later. */
    void checkBeans() {
        for (Spel spel : Arrays.asList(key, scope, fingerprint)) {
            String missing = spel == null ? null : spel.missingBean();
            if (missing != null) {
                throw mistake("names the bean " + missing + ", which does not exist", "Correct the annotation.");
            }
        }
    }

    SetupException mistake(String problem, String action) {
        return new SetupException(
                "@Idempotent on " + type.getName() + "." + method.getName() + "() " + problem + ".", action);
    }

    private void check() {
        if ((method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) != 0) {
            throw mistake(
                    "would have no effect, because a proxy cannot intercept a private, static or final method",
                    "Remove that modifier.");
        }
        if (isController() && !ClassUtils.isPresent("org.springframework.web.servlet.DispatcherServlet", null)) {
            throw mistake("needs Spring MVC", "In WebFlux, use the IdempotencyGuard bean.");
        }
        if (kind == Kind.REQUEST
                && Stream.of(method, type)
                        .map(each -> MergedAnnotations.from(each, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY))
                        .anyMatch(annotations -> CHECKS_OF_RESULTS.stream().anyMatch(annotations::isPresent))) {
            throw mistake(
                    "would replay a response that @PostAuthorize or @PostFilter cannot check again",
                    "Check the caller with @PreAuthorize.");
        }
        if (kind == Kind.HANDLER && Requests.writesResponse(method)) {
            throw mistake(
                    "would store only the returned value, and not what the method puts into its response or model",
                    "Return a ResponseEntity, or use no parameter in the annotation's expressions.");
        }
        if (kind == Kind.LISTENER
                && Stream.of(method.getParameterTypes())
                        .anyMatch(each -> each.getName().equals("com.rabbitmq.client.Channel"))) {
            throw mistake(
                    "cannot follow what a listener does on its Channel",
                    "Let the container acknowledge, or use RabbitDeliverCallback.");
        }
        if (kind != Kind.REQUEST
                && Stream.of(method.getParameterTypes())
                        .anyMatch(each -> each.getName().equals("kotlin.coroutines.Continuation"))) {
            throw mistake(
                    "cannot follow a suspend function past its first suspension",
                    "Return a CompletableFuture, as future { } does.");
        }
        if (key == null && !isController()) {
            throw mistake("has no key", "Say where it is, as in key = \"#order.id\".");
        }
        if (scope == null && kind == Kind.PLAIN) {
            throw mistake(
                    "has no scope, so one caller could get another's result",
                    "Say whose key it is, as in scope = \"#order.customer\". If all callers share their keys, write scope = \"'shared'\".");
        }
        if (kind != Kind.REQUEST && !Returned.of(this).canBeStored()) {
            throw mistake(
                    "cannot store a " + method.getReturnType().getSimpleName(),
                    "Return a value, void or a CompletableFuture.");
        }
    }
}
