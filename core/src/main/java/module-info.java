/** Runs an operation once per idempotency key and replays its answer. */
module dev.onceguard {
    requires static org.jspecify;

    exports dev.onceguard;
    exports dev.onceguard.message;
    exports dev.onceguard.store;

    uses dev.onceguard.TransactionSupport;
}
