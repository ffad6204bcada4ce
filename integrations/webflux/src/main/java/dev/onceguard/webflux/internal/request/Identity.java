package dev.onceguard.webflux.internal.request;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;

/** What a request claims. */
public record Identity(IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint) {}
