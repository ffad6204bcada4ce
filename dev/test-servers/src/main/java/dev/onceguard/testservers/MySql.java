package dev.onceguard.testservers;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.testcontainers.mysql.MySQLContainer;

/** How to start MySQL. */
final class MySql implements ServerRecipe {
    private static final List<String> SETTINGS = List.of(
            "--max-connections=500",
            "--performance-schema=OFF",
            "--innodb-buffer-pool-size=128M",
            "--loose-mysqlx=OFF");
    private static final List<String> SHORTCUTS = Durability.shortcuts(
            // Written but not synced, so that a commit outlives the process.
            "--innodb-flush-log-at-trx-commit=2",
            "--innodb-flush-method=nosync",
            "--innodb-doublewrite=OFF",
            "--skip-log-bin",
            // Tests open thousands of connections, and a TLS handshake costs more than most of them go on to do.
            "--tls-version=");

    private final String version;

    MySql(String version) {
        this.version = version;
    }

    @Override
    public String startContainer() {
        String password = UUID.randomUUID().toString();
        // Testcontainers removes the container when the JVM ends.
        MySQLContainer container = new MySQLContainer("mysql:" + version)
                .withUsername("root")
                .withPassword(password)
                .withCommand(SETTINGS.toArray(String[]::new));
        container.start();
        return rootUrl(container.getHost(), container.getMappedPort(MySQLContainer.MYSQL_PORT)) + "&password="
                + password;
    }

    @Override
    public String startProcess(Consumer<LoopbackProcess> started) throws IOException, NotInstalledException {
        Path home = CondaForge.install(Cache.USER, "mysql-server", version);
        Path template = Cache.USER.folder("mysql-data-" + version, folder -> initialize(home, folder));

        LoopbackProcess server = new LoopbackProcess("mysql");
        started.accept(server);
        Path data = server.folder().resolve("data");
        Folders.copy(template.resolve("data"), data);

        List<String> command = mysqld(home, data);
        command.addAll(SETTINGS);
        command.addAll(SHORTCUTS);
        command.add("--bind-address=" + LoopbackProcess.HOST);
        command.add("--port=" + server.port());
        command.add("--socket=" + server.folder().resolve("socket"));
        command.add("--tmpdir=" + server.folder());
        String url = rootUrl(LoopbackProcess.HOST, server.port());
        server.start(command, () -> Jdbc.answers(url + "&connectTimeout=5000&socketTimeout=5000"));
        return url;
    }

    private static void initialize(Path home, Path folder) throws IOException {
        List<String> command = mysqld(home, Files.createDirectories(folder).resolve("data"));
        command.add("--initialize-insecure");
        // Less to copy. The server grows the log to its default size when it starts.
        command.add("--loose-innodb-redo-log-capacity=8M");
        Commands.run(command, folder.resolve("initialize.log"));
    }

    private static List<String> mysqld(Path home, Path data) {
        return new ArrayList<>(List.of(
                home.resolve("bin/mysqld").toString(),
                "--no-defaults",
                "--user=" + System.getProperty("user.name"),
                "--basedir=" + home,
                "--datadir=" + data));
    }

    private static String rootUrl(String host, int port) {
        return "jdbc:mysql://" + host + ":" + port + "/?user=root";
    }
}
