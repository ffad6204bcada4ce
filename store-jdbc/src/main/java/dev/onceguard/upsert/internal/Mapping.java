package dev.onceguard.upsert.internal;

import java.util.List;

/**
 * The table and columns as the user named them, which mean another table in each tenant's database.
 *
 * @param columns the key's first
 * @param versionIndex the version's place among the columns, or -1
 */
public record Mapping(String table, List<String> columns, int keySize, int versionIndex) {}
