package dev.onceguard.examples.live;

import java.io.IOException;
import java.util.concurrent.CountDownLatch;

/** The program behind {@code mvn -q -Plive}. It takes {@code -Djdbc.url} and {@code -Dlive.port}. */
public final class LiveDemo {

    private LiveDemo() {}

    public static void main(String[] args) throws InterruptedException {
        try {
            int port = Integer.parseInt(System.getProperty("live.port", "0"));
            LiveServer server = LiveServer.start(System.getProperty("jdbc.url", ""), port);
            Runtime.getRuntime().addShutdownHook(new Thread(server::close));
            System.out.println("Open " + server.address() + " to watch the race. Ctrl+C stops it.");
        } catch (IOException | RuntimeException e) {
            // An exception would make Maven bury the lines that matter.
            System.out.println("Cannot start: "
                    + String.valueOf(e.getMessage()).lines().findFirst().orElse(""));
            System.out.println("Both settings are optional: -Dlive.port=FREE_PORT"
                    + " -Djdbc.url=jdbc:mysql://HOST:PORT/DATABASE?user=USER&password=PASSWORD");
            System.exit(1);
        }
        new CountDownLatch(1).await();
    }
}
