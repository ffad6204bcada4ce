package dev.onceguard.outbox;

import static java.util.Objects.requireNonNull;

import dev.onceguard.ResultCodec;
import dev.onceguard.internal.Redaction;
import dev.onceguard.outbox.internal.scheduler.Dispatcher;
import dev.onceguard.outbox.internal.table.Envelope;
import dev.onceguard.outbox.internal.table.OutboxTable;
import java.util.List;

/** What the effects and resumables of one outbox share. */
record Parts(OutboxTable table, Dispatcher dispatcher, Retries retries, Tracing tracing, int maxPayloadBytes) {

    <T> Envelope pack(String name, ResultCodec<T> codec, T payload, List<String> call) {
        byte[] bytes = encode(name, codec, payload);
        if (bytes.length > maxPayloadBytes) {
            throw new IllegalArgumentException("The payload for " + name + " has " + bytes.length + " bytes, and the"
                    + " limit is " + maxPayloadBytes + ". Pass an id in its place, or raise maxPayloadBytes.");
        }
        return new Envelope(name, bytes, tracing.send(name), call);
    }

    static <T> byte[] encode(String name, ResultCodec<T> codec, T payload) {
        requireNonNull(payload, "payload");
        try {
            return requireNonNull(codec.encode(payload));
        } catch (Exception e) {
            throw new IllegalArgumentException(
                    "The codec of " + name + " cannot encode the payload", Redaction.withoutMessages(e));
        }
    }
}
