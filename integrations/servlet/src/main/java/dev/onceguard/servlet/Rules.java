package dev.onceguard.servlet;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.ResultCodec;

/** What a filter does with a request once it knows its identity. */
record Rules(IdempotencyGuard guard, StoragePolicy policy, ProblemFormat problems) {

    /** Returns a start or a replay, and throws any other outcome. */
    Outcome claim(Identifier.Identity request) {
        Outcome outcome = guard.begin(request.scope(), request.key(), request.fingerprint(), ResultCodec.response());
        if (outcome instanceof Outcome.InProgress busy) {
            throw new OperationInProgressException(busy.retryAfter(), busy.age());
        } else if (outcome instanceof Outcome.Mismatch) {
            throw new PayloadMismatchException();
        }
        return outcome;
    }
}
