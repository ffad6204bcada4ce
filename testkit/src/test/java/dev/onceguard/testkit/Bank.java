package dev.onceguard.testkit;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A guard in memory, and a service that pays once for each key. */
final class Bank {

    interface Payments {
        String pay(String key);
    }

    static final IdempotencyScope SCOPE = IdempotencyScope.of("alice");
    static final IdempotencyKey KEY = IdempotencyKey.of("key-1");

    final MapStore store = new MapStore(InstantSource.system());
    final IdempotencyGuard guard = IdempotencyGuard.of(store);
    final List<String> paid = new ArrayList<>();
    private final Set<String> keys = new HashSet<>();

    String pay(String key) {
        if (keys.add(key)) {
            paid.add("payment");
        }
        return "receipt";
    }

    Payments payments(Node node) {
        return node.service(Payments.class, this::pay);
    }

    Run<String> payOnce(Node node) throws Exception {
        return run(node.guard(guard), reservation -> payments(node).pay(reservation.downstreamKey("pay")));
    }

    static Run<String> run(IdempotencyGuard guard, Operation<String, Exception> operation) throws Exception {
        return guard.run(SCOPE, KEY, PayloadFingerprint.none(), ResultCodec.string(), operation);
    }

    /** It observes the very list that the set-up clears. */
    CrashCheck.Builder check(CrashCheck.Call call) {
        return CrashCheck.builder()
                .setUp(() -> {
                    paid.clear();
                    keys.clear();
                })
                .call(call)
                .observe(() -> paid);
    }
}
