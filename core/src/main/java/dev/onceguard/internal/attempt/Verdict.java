package dev.onceguard.internal.attempt;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What a claim has found. */
public sealed interface Verdict {

    record Started(Hold hold) implements Verdict {}

    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    record Replay(byte @Nullable [] result) implements Verdict {}

    record InProgress(Duration leaseLeft, Duration age) implements Verdict {}

    record Mismatch() implements Verdict {}

    /** Running again could repeat what an earlier attempt did. */
    record Unfinished(Obstacle reason) implements Verdict {}
}
