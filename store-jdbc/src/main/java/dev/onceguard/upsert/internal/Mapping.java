package dev.onceguard.upsert.internal;

import java.util.List;

/**
 * The table and columns as the user named them, which mean another table in each tenant's database.
 *
 * @param columns in this order: the key, the version, the values, those written on a change, those only inserted
 * @param versionIndex the version's place among the columns, or -1
 * @param comparedSize how many of the columns, from the first, decide whether a row has changed
 * @param updatedSize how many of the columns, from the first, an update reaches
 */
public record Mapping(
        String table, List<String> columns, int keySize, int versionIndex, int comparedSize, int updatedSize) {}
