package dev.onceguard.httpcontract;

import dev.onceguard.IdempotencyGuard;
import java.util.function.Consumer;

/** What a client sees of every HTTP entry point. Its test extends this, and supplies the server. */
public abstract class HttpContract extends HttpFixture
        implements KeyRules, FingerprintRules, LimitRules, AnswerRules, TroubleRules {

    /**
     * Serves the application over HTTP/1.1 behind the entry point, whose scope is {@code IdempotencyScope.of} the header {@code
     * Caller}. The routes take any method, and several requests at once.
     *
     * <ul>
     *   <li>{@code /orders} and {@code /refunds} leave the body to the application.
     *   <li>{@code /uploads} has the server parse a multipart body, if it can.
     * </ul>
     */
    protected abstract Endpoint start(IdempotencyGuard guard, Options options, Application application)
            throws Exception;

    @Override
    public final Endpoint serve(Consumer<Options> settings, Application application) throws Exception {
        Options options = new Options();
        settings.accept(options);
        return start(guard.build(), options, application);
    }

    @Override
    public final WatchedStore store() {
        return store;
    }

    @Override
    public final IdempotencyGuard.Builder guard() {
        return guard;
    }
}
