package dev.onceguard.spring.internal.web;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.MethodCall;
import dev.onceguard.spring.internal.aop.Returned;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.util.ReflectionUtils;

/**
 * Records that hold a controller's returned value, and not its response. The first release wrote them wherever an expression
 * named a parameter. Today only a call without a response of its own does, as from another controller. Their fingerprints tell
 * them from responses.
 */
final class StoredValues {

    private static final List<String> VIEW = List.of("com.fasterxml.jackson.annotation.JsonView");

    private StoredValues() {}

    static boolean has(
            GuardedMethod method,
            IdempotencyScope scope,
            IdempotencyKey key,
            @Nullable Object[] arguments,
            Object request) {
        return method.guard()
                .find(scope, key)
                .filter(found -> found.fingerprint().equals(method.releasedFingerprint(arguments, request))
                        || found.fingerprint().equals(fingerprint(method, arguments, request)))
                .isPresent();
    }

    static @Nullable Object run(GuardedMethod method, MethodInvocation invocation, Object request) throws Exception {
        Declaration declaration = method.declaration;
        @Nullable Object[] arguments = invocation.getArguments();
        IdempotencyKey key = method.key(arguments, request, () -> Requests.headerKey(request));
        if (key == null) {
            return method.proceed(invocation, null);
        }
        if (Requests.writesResponse(declaration.method)
                || !Returned.of(declaration).canBeStored()) {
            throw Requests.unfiltered(declaration);
        }
        Runnable onReplay =
                declaration.hasAny(VIEW) && isUntyped(Returned.of(declaration).type(), new HashSet<>())
                        ? StoredValues::refuse
                        : Requests.replayMarker();
        return MethodCall.of(method, invocation)
                .storing(Requests.finalAnswers())
                .onReplay(onReplay)
                .run(
                        ControllerEntryPoint.scope(method, arguments, request),
                        key,
                        fingerprint(method, arguments, request)
                                .orFormerly(() -> method.releasedFingerprint(arguments, request)));
    }

    private static PayloadFingerprint fingerprint(GuardedMethod method, @Nullable Object[] arguments, Object request) {
        return PayloadFingerprint.of("returned value").and(method.currentFingerprint(arguments, request));
    }

    private static void refuse() {
        throw new ResultUnavailableException(
                "The request ran before, but its @JsonView cannot be applied to the value that was stored.", null);
    }

    /** Whether some part is read back as a map or a tree, which has none of the annotations that a view goes by. */
    private static boolean isUntyped(ResolvableType type, Set<Class<?>> seen) {
        Class<?> raw = type.toClass();
        if (raw == Object.class || raw.getSimpleName().equals("JsonNode")) {
            return true;
        }
        List<ResolvableType> parts =
                new ArrayList<>(type.isArray() ? List.of(type.getComponentType()) : List.of(type.getGenerics()));
        if (!raw.getName().matches("(java|org\\.springframework)\\..*") && seen.add(raw)) {
            ReflectionUtils.doWithFields(
                    raw,
                    field -> parts.add(ResolvableType.forField(field, type)),
                    field -> !Modifier.isStatic(field.getModifiers()));
        }
        return parts.stream().anyMatch(part -> isUntyped(part, seen));
    }
}
