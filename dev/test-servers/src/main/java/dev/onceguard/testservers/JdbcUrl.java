package dev.onceguard.testservers;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A JDBC URL of one host, in parts that can be replaced. The prefix is all that comes before the host. */
record JdbcUrl(String prefix, String host, int port, String database, String parameters) {
    private static final Pattern FORM =
            Pattern.compile("(jdbc:\\w+://(?:[^/?]*@)?)([^/?,]+):(\\d{1,5})(?:/([^?]*))?(?:\\?(.*))?");

    static JdbcUrl parse(String url) {
        Matcher parts = FORM.matcher(url);
        if (!parts.matches()) {
            // The URL is left out because it may hold a password.
            throw new IllegalArgumentException(
                    "A server's URL must have one host and a port, like jdbc:mysql://host:3306/?user=name&password=secret");
        }
        return new JdbcUrl(
                parts.group(1),
                parts.group(2),
                Integer.parseInt(parts.group(3)),
                orEmpty(parts.group(4)),
                orEmpty(parts.group(5)));
    }

    JdbcUrl withDatabase(String name) {
        return new JdbcUrl(prefix, host, port, name, parameters);
    }

    JdbcUrl withLoopbackPort(int otherPort) {
        return new JdbcUrl(prefix, LoopbackProcess.HOST, otherPort, database, parameters);
    }

    JdbcUrl withParameters(String extra) {
        String added = extra.replaceFirst("^[?&]", "");
        String separator = parameters.isEmpty() || added.isEmpty() ? "" : "&";
        return new JdbcUrl(prefix, host, port, database, parameters + separator + added);
    }

    String text() {
        return prefix + host + ":" + port + "/" + database + (parameters.isEmpty() ? "" : "?" + parameters);
    }

    private static String orEmpty(@Nullable String part) {
        return part == null ? "" : part;
    }
}
