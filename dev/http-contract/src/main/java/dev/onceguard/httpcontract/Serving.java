package dev.onceguard.httpcontract;

import dev.onceguard.IdempotencyGuard;
import java.util.function.Consumer;

/** What the contract's chapters need. */
interface Serving {

    WatchedStore store();

    IdempotencyGuard.Builder guard();

    Endpoint serve(Consumer<Options> settings, Application application) throws Exception;

    default Endpoint serve(Application application) throws Exception {
        return serve(options -> {}, application);
    }
}
