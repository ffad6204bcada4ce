package dev.onceguard.spring.internal.aop;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** A call whose work is done when the method returns. */
final class ValueCall extends MethodCall {

    ValueCall(GuardedMethod method, MethodInvocation invocation) {
        super(method, invocation);
    }

    @Override
    @Nullable
    Object guarded(IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint) throws Exception {
        try {
            return answer(method.guard()
                    .run(scope, key, fingerprint, method.codec(), reservation -> stored(callMethod(reservation))));
        } catch (NotStored e) {
            return e.value;
        }
    }
}
