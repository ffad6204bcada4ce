package dev.onceguard.spring.autoconfigure;

import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The {@code onceguard.outbox.*} properties.
 *
 * @param table Table of the entries, as name or schema.name.
 * @param autoStartup Whether this node runs entries. It adds them either way.
 * @param threads How many entries this node runs at once.
 * @param maxTries After how many tries an entry is parked.
 * @param firstPause Pause after the first failure, which then doubles.
 * @param longestPause Longest pause between two tries.
 * @param takeoverAfter How soon another node runs the effects of one that has died. Give every node the same.
 * @param maxPayloadSize Largest stored payload, or set of arguments.
 */
@ConfigurationProperties("onceguard.outbox")
record OutboxProperties(
        @DefaultValue("onceguard_outbox") String table,
        @DefaultValue("true") boolean autoStartup,
        @DefaultValue("5") int threads,
        @DefaultValue("20") int maxTries,
        @DefaultValue("1s") Duration firstPause,
        @DefaultValue("1h") Duration longestPause,
        @DefaultValue("30s") Duration takeoverAfter,
        @DefaultValue("1MB") DataSize maxPayloadSize) {}
