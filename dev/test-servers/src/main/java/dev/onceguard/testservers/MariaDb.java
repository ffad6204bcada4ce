package dev.onceguard.testservers;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.testcontainers.mariadb.MariaDBContainer;

/** How to start MariaDB: the installed program if there is one, else Debian's. */
final class MariaDb implements ServerRecipe {
    private static final String PACKAGES =
            "mariadb-server-core mariadb-server mariadb-client-core liburing2 libaio1 libpmem1 libnuma1";
    private static final String SERVER = "usr/sbin/mariadbd";
    private static final String MAX_CONNECTIONS = "--max-connections=500";
    private static final List<String> SHORTCUTS = Durability.shortcuts(
            "--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync", "--debug-no-sync");

    @Override
    public String startContainer() {
        String password = UUID.randomUUID().toString();
        MariaDBContainer container = new MariaDBContainer("mariadb:10.11")
                .withUsername("root")
                .withPassword(password)
                .withCommand(MAX_CONNECTIONS);
        container.start();
        return rootUrl(container.getHost(), container.getFirstMappedPort()) + "&password=" + password;
    }

    @Override
    public String startProcess(Consumer<LoopbackProcess> started) throws IOException, NotInstalledException {
        Path root = Files.isExecutable(Path.of("/", SERVER)) ? Path.of("/") : Debian.unpack("mariadb-server", PACKAGES);
        Path template = Cache.USER.folder("mariadb-data", folder -> initialize(root, folder));

        LoopbackProcess server = new LoopbackProcess("mariadb");
        started.accept(server);
        Path data = server.folder().resolve("data");
        Folders.copy(template.resolve("data"), data);

        List<String> command = command(root, SERVER, data);
        command.add(MAX_CONNECTIONS);
        command.addAll(SHORTCUTS);
        command.add("--character-set-server=utf8mb4");
        command.add("--bind-address=" + LoopbackProcess.HOST);
        command.add("--port=" + server.port());
        command.add("--socket=" + server.folder().resolve("socket"));
        command.add("--tmpdir=" + server.folder());
        String url = rootUrl(LoopbackProcess.HOST, server.port());
        server.start(command, () -> Jdbc.answers(url + "&connectTimeout=5000&socketTimeout=5000"));
        return url;
    }

    private static void initialize(Path root, Path folder) throws IOException {
        List<String> command = command(
                root,
                "usr/bin/mariadb-install-db",
                Files.createDirectories(folder).resolve("data"));
        command.add("--auth-root-authentication-method=normal");
        command.add("--skip-test-db");
        // Less to copy. The server grows the log to its default size when it starts.
        command.add("--innodb-log-file-size=8M");
        Commands.run(command, folder.resolve("initialize.log"));
    }

    private static List<String> command(Path root, String program, Path data) {
        return new ArrayList<>(List.of(
                "env",
                "LD_LIBRARY_PATH=%1$s/x86_64-linux-gnu:%1$s/aarch64-linux-gnu".formatted(root.resolve("usr/lib")),
                root.resolve(program).toString(),
                "--no-defaults",
                "--user=" + System.getProperty("user.name"),
                "--basedir=" + root.resolve("usr"),
                "--datadir=" + data));
    }

    private static String rootUrl(String host, int port) {
        return "jdbc:mariadb://" + host + ":" + port + "/?user=root";
    }
}
