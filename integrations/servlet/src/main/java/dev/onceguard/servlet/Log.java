package dev.onceguard.servlet;

/** The module's logger. */
final class Log {
    static final System.Logger LOGGER = System.getLogger("dev.onceguard.servlet");

    private Log() {}
}
