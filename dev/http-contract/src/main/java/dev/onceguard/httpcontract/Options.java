package dev.onceguard.httpcontract;

import dev.onceguard.PayloadFingerprint;
import java.util.function.Function;
import java.util.function.IntPredicate;

/** What a test sets on the entry point's builder. Null leaves the default. */
public final class Options {
    public String method;
    public Boolean keyRequired;
    public Long maxRequestBytes;
    public IntPredicate storeWhen;
    public String omittedHeader;
    public Function<byte[], PayloadFingerprint> bodyFingerprint;
    public Function<byte[], PayloadFingerprint> jsonFingerprint;
}
