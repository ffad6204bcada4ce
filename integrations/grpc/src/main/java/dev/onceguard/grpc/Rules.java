package dev.onceguard.grpc;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.Refusal;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An interceptor's settings. */
record Rules(
        IdempotencyGuard guard,
        BiFunction<ServerCall<?, ?>, Metadata, @Nullable IdempotencyScope> scope,
        Predicate<MethodDescriptor<?, ?>> methods,
        Keys keys,
        AnswerPolicy policy) {

    private static final Pattern GRPCS_OWN = Pattern.compile("grpc\\.(health|reflection|channelz)\\.");

    boolean guards(MethodDescriptor<?, ?> method) {
        return !method.isSafe()
                && !GRPCS_OWN.matcher(method.getFullMethodName()).lookingAt()
                && methods.test(method);
    }

    Optional<IdempotencyScope> caller(ServerCall<?, ?> call, Metadata headers) {
        try {
            return Optional.of(HttpRules.caller(() -> scope.apply(call, headers)));
        } catch (Refusal nobody) {
            return Optional.empty();
        }
    }
}
