package dev.onceguard.reactive;

import dev.onceguard.spring.Idempotent;
import dev.onceguard.spring.SafeToRepeat;
import java.util.UUID;
import java.util.function.Supplier;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;

/** A method for each way to annotate one. Its body is whatever a test gives it. */
class Desk {

    static class Receipt {
        public String id;
        public long cents;
    }

    @Idempotent(key = "#key", scope = "'shop'", fingerprint = "null")
    Mono<String> guarded(String key, Supplier<Mono<String>> body) {
        return body.get();
    }

    @Idempotent(key = "#key", scope = "'shop'", fingerprint = "null")
    Mono<Void> silent(String key, Supplier<Mono<Void>> body) {
        return body.get();
    }

    @Idempotent(key = "#key", scope = "'shop'", fingerprint = "null", keyRequired = false)
    Mono<String> lenient(String key, Supplier<Mono<String>> body) {
        return body.get();
    }

    @Idempotent(key = "#key", scope = "'shop'", fingerprint = "null")
    String blocking(String key, Supplier<String> body) {
        return body.get();
    }

    @Transactional
    @Idempotent(key = "#key", scope = "'shop'", fingerprint = "null")
    Mono<String> transactional(String key, Supplier<Mono<String>> body) {
        return body.get();
    }

    @Transactional
    @Idempotent(key = "#key", scope = "'shop'", fingerprint = "#receipt")
    Mono<Receipt> save(String key, Receipt receipt, Supplier<Mono<?>> body) {
        receipt.id = UUID.randomUUID().toString();
        return body.get().thenReturn(receipt);
    }

    @Transactional
    Mono<String> inTransaction(Mono<String> work) {
        return work;
    }

    @Transactional(propagation = Propagation.NESTED)
    Mono<String> afterSavepoint(Mono<String> work) {
        return work;
    }

    @Transactional(propagation = Propagation.REQUIRES_NEW)
    Mono<String> apart(Mono<String> work) {
        return work;
    }

    @Transactional
    @SafeToRepeat
    Mono<String> audit(Mono<String> work) {
        return work;
    }
}
