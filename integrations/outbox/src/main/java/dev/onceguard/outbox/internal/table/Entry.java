package dev.onceguard.outbox.internal.table;

/** A row that this node has picked. The version fences off a node that was taken for dead. */
public record Entry(String id, long version, int tries, Envelope envelope) {}
