package dev.onceguard.spring.internal.webflux;

import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.EntryPoint;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.web.AccessCheck;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import org.springframework.http.HttpEntity;
import org.springframework.http.codec.multipart.Part;

/** Calls from Spring WebFlux. The {@link GuardingAdapter} has claimed their keys, and stores and replays their responses. */
public final class WebFluxEntryPoint implements EntryPoint {

    @Override
    public boolean receives(Declaration declaration) {
        return declaration.handler;
    }

    @Override
    public void check(Declaration declaration) {
        AccessCheck.requireRepeatable(declaration);
        ResolvableType returned = ResolvableType.forMethodParameter(
                new MethodParameter(declaration.method, -1).withContainingClass(declaration.type));
        for (ResolvableType type = returned; type.resolve() != null; type = contentOf(type)) {
            ReactiveAdapter adapter = adapterOf(type.toClass());
            if (adapter != null && adapter.isMultiValue()) {
                throw declaration.mistake(
                        "cannot store a " + type.toClass().getSimpleName() + ", which may have no end",
                        "Gather its values into a list, as collectList() does.");
            }
        }
        if (declaration.needsArguments()
                && Stream.of(declaration.method.getParameterTypes()).anyMatch(type -> adapterOf(type) != null)) {
            throw declaration.mistake(
                    "takes its key, scope or fingerprint from its arguments, of which one has no value yet when the key is claimed",
                    "Declare the parameter as the value itself, such as Order for Mono<Order>.");
        }
        if (declaration.needsArguments()
                && declaration.fingerprint == null
                && Stream.of(declaration.method.getGenericParameterTypes())
                        .anyMatch(type -> type.getTypeName().contains(Part.class.getPackageName()))) {
            throw declaration.mistake(
                    "would compare its arguments with a repeat's, and one is a part of an upload, which has yet to be read",
                    "Write the key and the scope with #request, so that the whole upload is compared. Or name what counts in the fingerprint.");
        }
    }

    @Override
    public @Nullable Object enter(GuardedMethod method, MethodInvocation invocation) throws Throwable {
        return HandlerCall.enter(method, invocation);
    }

    @Override
    public @Nullable Object invoke(GuardedMethod method, MethodInvocation invocation) throws Exception {
        return HandlerCall.invoke(invocation);
    }

    private static ResolvableType contentOf(ResolvableType type) {
        boolean wraps = HttpEntity.class.isAssignableFrom(type.toClass()) || adapterOf(type.toClass()) != null;
        return wraps ? type.getGeneric(0) : ResolvableType.NONE;
    }

    private static @Nullable ReactiveAdapter adapterOf(Class<?> type) {
        return ReactiveAdapterRegistry.getSharedInstance().getAdapter(type);
    }
}
