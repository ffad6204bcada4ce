package dev.onceguard.spring.autoconfigure;

import dev.onceguard.http.StoragePolicy;
import dev.onceguard.spring.internal.SetupException;
import java.net.URI;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The {@code onceguard.*} properties.
 *
 * @param store Store to create, unless the application has one. By default JDBC if there is a DataSource, else Redis, else MongoDB.
 * @param retention How long a key is remembered after its run ends.
 * @param lease How long a silent owner keeps its key.
 * @param maxRunTime How long a running operation's lease is renewed.
 * @param waitForResult How long a retry waits for the first run before it is told to come back.
 * @param maxResultSize Largest result that is stored.
 * @param purgeInterval Time between purges of expired records. Zero turns them off.
 * @param shutdownTimeout How long a closing application waits for running operations and pending results.
 */
@ConfigurationProperties("onceguard")
record OnceguardProperties(
        @Nullable Store store,
        @DefaultValue("24h") Duration retention,
        @DefaultValue("30s") Duration lease,
        @DefaultValue("1h") Duration maxRunTime,
        @DefaultValue("0s") Duration waitForResult,
        @DefaultValue("1MB") DataSize maxResultSize,
        @DefaultValue("10m") Duration purgeInterval,
        @DefaultValue("20s") Duration shutdownTimeout,
        @DefaultValue Jdbc jdbc,
        @DefaultValue Redis redis,
        @DefaultValue Memory memory,
        @DefaultValue Http http,
        @DefaultValue Encryption encryption,
        @DefaultValue Actuator actuator) {

    enum Store {
        JDBC,
        REDIS,
        MONGODB,
        MEMORY
    }

    enum InitializeSchema {
        EMBEDDED,
        ALWAYS,
        NEVER
    }

    /**
     * The SQL store.
     *
     * @param table Table of the records, as name or schema.name.
     * @param initializeSchema When to create the table at start-up.
     * @param joinTransactions Whether records join the application's transactions. Turn it off if they are in another database.
     * @param mergeCalls Whether concurrent calls share statements. True says that the DataSource leads every thread to the same database and schema. By default the store finds out.
     */
    record Jdbc(
            @DefaultValue("onceguard_records") String table,
            @DefaultValue("embedded") InitializeSchema initializeSchema,
            @DefaultValue("true") boolean joinTransactions,
            @Nullable Boolean mergeCalls) {}

    /**
     * The Redis store.
     *
     * @param url Server to connect to, such as redis://localhost:6379. By default it is that of the application's UnifiedJedis or RedisConnectionFactory bean.
     * @param keyPrefix Start of every record's key.
     * @param acceptRerunsAfterEviction Whether to use a server that may evict. A key whose record is evicted runs again.
     * @param acceptRerunsAfterRestart Whether to use a server that does not sync each write to an append-only file. A key whose record it loses in a crash runs again.
     * @param acceptRerunsAfterFailover Whether to wait for no replica. A key that the new primary lacks runs again.
     */
    record Redis(
            @Nullable URI url,
            @DefaultValue("onceguard:") String keyPrefix,
            @DefaultValue("false") boolean acceptRerunsAfterEviction,
            @DefaultValue("false") boolean acceptRerunsAfterRestart,
            @DefaultValue("false") boolean acceptRerunsAfterFailover) {}

    /**
     * The in-memory store.
     *
     * @param maxSize Size at which new keys are refused. By default a quarter of the maximum heap.
     */
    record Memory(@Nullable DataSize maxSize) {}

    /**
     * Controllers.
     *
     * @param maxRequestSize Largest body of a guarded request.
     * @param alsoStored Statuses that are stored and replayed, besides 2xx, 3xx and most of 4xx.
     * @param notStored Statuses after which the same request may run again, besides 401, 403, 408, 409, 425, 429 and 5xx.
     */
    record Http(
            @DefaultValue("10MB") DataSize maxRequestSize,
            @DefaultValue Set<Integer> alsoStored,
            @DefaultValue Set<Integer> notStored) {

        IntPredicate storedStatuses() {
            if (!Collections.disjoint(alsoStored, notStored)) {
                throw new SetupException(
                        "A status is in both onceguard.http.also-stored and onceguard.http.not-stored.",
                        "Remove it from one of them.");
            }
            return status ->
                    alsoStored.contains(status) || (StoragePolicy.isFinalAnswer(status) && !notStored.contains(status));
        }
    }

    /**
     * Encryption of what is stored.
     *
     * @param keys Keys that encrypt results and steps, each 32 random bytes in Base64. The first encrypts, and all decrypt.
     */
    record Encryption(@DefaultValue List<String> keys) {
        @Override
        public String toString() {
            return "Encryption[" + keys.size() + " key(s)]";
        }
    }

    /**
     * The actuator endpoint.
     *
     * @param resultsEnabled Whether the endpoint shows a record's result to a request that asks for it.
     * @param writesEnabled Whether the endpoint may resolve and forget records.
     */
    record Actuator(
            @DefaultValue("false") boolean resultsEnabled,
            @DefaultValue("false") boolean writesEnabled) {}
}
