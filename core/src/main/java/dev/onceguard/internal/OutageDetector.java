package dev.onceguard.internal;

/** A service by which a store's module lends what it knows of its servers' errors to modules that do not depend on it. */
public interface OutageDetector {

    /** Whether this very exception, whatever its causes, says that a server takes no work for now. */
    boolean isOutage(Throwable failure);
}
