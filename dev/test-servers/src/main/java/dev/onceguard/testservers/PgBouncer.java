package dev.onceguard.testservers;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A private PgBouncer on loopback, in transaction mode: each transaction may run in another session of the server. */
public final class PgBouncer implements AutoCloseable {
    private static final String PACKAGES = "pgbouncer libc-ares2 libevent-2.1-7";
    private static final String SETTINGS = """
            [databases]
            %s = host=%s port=%d
            [pgbouncer]
            listen_addr = %s
            listen_port = %d
            unix_socket_dir =
            auth_type = trust
            auth_file = %s
            pool_mode = transaction
            default_pool_size = %d
            server_round_robin = 1
            ignore_startup_parameters = extra_float_digits
            """;

    private final LoopbackProcess process;
    private final JdbcUrl url;

    private PgBouncer(LoopbackProcess process, JdbcUrl url) {
        this.process = process;
        this.url = url;
    }

    /**
     * Starts one whose clients share this many sessions of a PostgreSQL database. Where PgBouncer cannot be had, this
     * aborts the test, or fails it if the environment has {@code CI=true}.
     */
    public static PgBouncer before(TestDatabase database, int sessions) {
        try {
            Path root = Debian.unpack("pgbouncer", PACKAGES);
            JdbcUrl server = JdbcUrl.parse(database.url());
            LoopbackProcess process = new LoopbackProcess("pgbouncer");
            PgBouncer bouncer = new PgBouncer(process, server.withLoopbackPort(process.port()));
            process.start(
                    command(root, configure(process, server, sessions)),
                    () -> Jdbc.answers(bouncer.url("prepareThreshold=0&connectTimeout=5&socketTimeout=5")));
            return bouncer;
        } catch (NotInstalledException e) {
            throw NoServerException.skipOrFail(
                    "No PgBouncer (" + e.getMessage() + "). It takes Debian, after apt-get update.");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The JDBC URL through it, with more parameters given as {@code a=1&b=2}. */
    public String url(String extraParameters) {
        return url.withParameters(extraParameters).text();
    }

    @Override
    public void close() {
        process.stop();
    }

    private static Path configure(LoopbackProcess process, JdbcUrl server, int sessions) throws IOException {
        Path users = Files.writeString(
                process.folder().resolve("users.txt"),
                quotedParameter(server, "user") + " " + quotedParameter(server, "password") + "\n");
        return Files.writeString(
                process.folder().resolve("pgbouncer.ini"),
                SETTINGS.formatted(
                        server.database(),
                        server.host(),
                        server.port(),
                        LoopbackProcess.HOST,
                        process.port(),
                        users,
                        sessions));
    }

    private static String quotedParameter(JdbcUrl server, String name) {
        String value = Stream.of(server.parameters().split("&", -1))
                .filter(parameter -> parameter.startsWith(name + "="))
                .map(parameter -> URLDecoder.decode(parameter.substring(name.length() + 1), StandardCharsets.UTF_8))
                .findFirst()
                .orElse("");
        return '"' + value.replace("\"", "\"\"") + '"';
    }

    private static List<String> command(Path root, Path settings) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                "env",
                "LD_LIBRARY_PATH=%1$s/x86_64-linux-gnu:%1$s/aarch64-linux-gnu".formatted(root.resolve("usr/lib")),
                root.resolve("usr/sbin/pgbouncer").toString()));
        if ("root".equals(System.getProperty("user.name"))) {
            // It refuses to stay root, and reads its list of users after it has changed.
            Files.setOwner(
                    settings.getParent(),
                    settings.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("nobody"));
            command.addAll(List.of("-u", "nobody"));
        }
        command.add(settings.toString());
        return command;
    }
}
