package dev.onceguard.testservers;

import java.util.List;

/**
 * Private database servers keep their defaults, which benchmarks need, unless the system property
 * {@code onceguard.durable} is {@code false}. The build sets that for tests, since none of them cuts the power.
 */
final class Durability {
    private Durability() {}

    /** The given server options if data may be lost, else none. */
    static List<String> shortcuts(String... options) {
        return "false".equals(System.getProperty("onceguard.durable")) ? List.of(options) : List.of();
    }
}
