package dev.onceguard.testservers;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.testcontainers.postgresql.PostgreSQLContainer;

/** How to start PostgreSQL. It refuses to run as root, so root runs it as {@code nobody}. */
final class Postgres implements ServerRecipe {
    private static final String VERSION = "18";
    private static final String MAX_CONNECTIONS = "--max_connections=300";
    private static final boolean IS_ROOT = "root".equals(System.getProperty("user.name"));
    private static final int NOBODY = 65534;

    @Override
    public String startContainer() {
        String password = UUID.randomUUID().toString();
        PostgreSQLContainer container = new PostgreSQLContainer("postgres:" + VERSION)
                .withUsername("postgres")
                .withPassword(password)
                .withCommand("postgres", MAX_CONNECTIONS);
        container.start();
        return adminUrl(container.getHost(), container.getFirstMappedPort()) + "&password=" + password;
    }

    @Override
    public String startProcess(Consumer<LoopbackProcess> started) throws IOException, NotInstalledException {
        Path bin = CondaForge.install(IS_ROOT ? Cache.SYSTEM : Cache.USER, "postgresql", VERSION)
                .resolve("bin");
        LoopbackProcess server = new LoopbackProcess("postgres");
        started.accept(server);
        if (IS_ROOT) {
            Files.setAttribute(server.folder(), "unix:uid", NOBODY);
        }
        String data = server.folder().resolve("data").toString();
        Commands.run(
                command(
                        bin.resolve("initdb"),
                        "-D",
                        data,
                        "--username=postgres",
                        "--auth=trust",
                        "--encoding=UTF8",
                        "--no-locale",
                        "--no-sync"),
                server.folder().resolve("initialize.log"));

        String url = adminUrl(LoopbackProcess.HOST, server.port());
        List<String> command = command(
                bin.resolve("postgres"),
                "-D",
                data,
                MAX_CONNECTIONS,
                "--listen_addresses=" + LoopbackProcess.HOST,
                "--port=" + server.port(),
                "--unix_socket_directories=",
                // Kept in the data folder, so that a killed server leaves nothing in /dev/shm.
                "--dynamic_shared_memory_type=mmap");
        command.addAll(Durability.shortcuts("--fsync=off", "--full_page_writes=off"));
        server.start(command, () -> Jdbc.answers(url + "&connectTimeout=5&socketTimeout=5"));
        return url;
    }

    private static List<String> command(Path program, String... arguments) {
        List<String> command = new ArrayList<>();
        if (IS_ROOT) {
            command.addAll(List.of("setpriv", "--reuid=" + NOBODY, "--regid=" + NOBODY, "--clear-groups"));
        }
        command.add(program.toString());
        command.addAll(List.of(arguments));
        return command;
    }

    private static String adminUrl(String host, int port) {
        return "jdbc:postgresql://" + host + ":" + port + "/postgres?user=postgres";
    }
}
