package dev.onceguard.http;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.PayloadFingerprint;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The base of each HTTP entry point's builder, with the options that are no function of the request. Not thread-safe.
 *
 * @param <B> the builder's own class
 */
public abstract class HttpOptions<B extends HttpOptions<B>> {

    private final IdempotencyGuard guard;
    private final Set<String> omittedHeaders = new HashSet<>();
    private Set<String> methods = Set.of("POST", "PATCH");
    private boolean keyRequired = true;
    private long maxRequestBytes = 10 << 20;
    private @Nullable BiFunction<String, byte[], PayloadFingerprint> ofBody;
    private IntPredicate storeWhen = StoragePolicy::isFinalAnswer;

    /** Starts with the defaults. */
    protected HttpOptions(IdempotencyGuard guard) {
        this.guard = requireNonNull(guard, "guard");
    }

    /** Sets whether a request without a key gets 400, which is the default, or runs unguarded. */
    public B keyRequired(boolean keyRequired) {
        this.keyRequired = keyRequired;
        return self();
    }

    /** Sets the HTTP methods to guard. The default is POST and PATCH. */
    public B methods(String first, String... more) {
        this.methods = Stream.concat(Stream.of(first), Stream.of(more))
                .map(method -> method.toUpperCase(Locale.ROOT))
                .collect(Collectors.toUnmodifiableSet());
        return self();
    }

    /**
     * Sets how a body is compared, unless it is a form or an upload. The default is byte for byte. The method, the path and the query
     * still count. The function must not change the array.
     */
    public B bodyFingerprint(Function<byte[], PayloadFingerprint> bodyFingerprint) {
        requireNonNull(bodyFingerprint, "bodyFingerprint");
        this.ofBody = (type, body) -> bodyFingerprint.apply(body);
        return self();
    }

    /**
     * Takes the place of {@link #bodyFingerprint}, for bodies whose type is {@code application/json} or ends in {@code +json}. Others
     * are compared byte for byte. Records from {@code bodyFingerprint} with the same function still match.
     */
    public B jsonFingerprint(Function<byte[], PayloadFingerprint> json) {
        requireNonNull(json, "json");
        this.ofBody = (type, body) -> RequestFingerprint.ofJson(type, body, json);
        return self();
    }

    /**
     * Sets which statuses are stored. After any other, the same request may run again. The default is 2xx, 3xx and 4xx, except 401,
     * 403, 408, 409, 425 and 429. An exception counts as the status that the entry point sees it answered with, or else as 500. A 4xx
     * or 5xx with {@code Retry-After} is never stored.
     */
    public B storeWhen(IntPredicate status) {
        this.storeWhen = requireNonNull(status, "status");
        return self();
    }

    /** Adds to the response headers that are never stored: cookies, and those of one connection or one request. */
    public B omitHeaders(String first, String... more) {
        omittedHeaders.add(first.toLowerCase(Locale.ROOT));
        Stream.of(more).forEach(name -> omittedHeaders.add(name.toLowerCase(Locale.ROOT)));
        return self();
    }

    /**
     * Sets the largest request body. A larger one gets 413. The default is 10 MiB, and the most 1 GiB. Bodies share a sixteenth of the
     * heap, and those that do not fit go to a servlet container's temporary directory, or else to {@code java.io.tmpdir}.
     */
    public B maxRequestBytes(long maxRequestBytes) {
        this.maxRequestBytes = maxRequestBytes;
        return self();
    }

    /**
     * Returns the rules that these options give.
     *
     * @throws IllegalArgumentException if {@code maxRequestBytes} is outside its limits
     */
    protected final HttpRules rules() {
        StoragePolicy policy = new StoragePolicy(storeWhen, omittedHeaders);
        return new HttpRules(guard, methods, keyRequired, maxRequestBytes, ofBody, policy);
    }

    @SuppressWarnings("unchecked") // A builder names its own class.
    private B self() {
        return (B) this;
    }
}
