package dev.onceguard.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** The JVM of {@code dev/benchmark-shop}, which serves any number of shops on loopback. */
final class ShopProcess implements AutoCloseable {

    private static final Path BUILT = Path.of("..", "benchmark-shop", "target");
    private static final int TIMEOUT_SECONDS = 60;

    private final Process process;
    private final BlockingQueue<Integer> ports = new ArrayBlockingQueue<>(1);
    private final Semaphore receipts = new Semaphore(0);

    ShopProcess() throws IOException {
        process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-classpath",
                        BUILT.resolve("classes")
                                + File.pathSeparator
                                + Files.readString(BUILT.resolve("classpath.txt")),
                        "dev.onceguard.shop.Shops")
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        Thread reader = new Thread(() -> process.inputReader(UTF_8).lines().forEach(this::heard));
        reader.setDaemon(true);
        reader.start();
    }

    private void heard(String line) {
        if (line.equals("receipt")) {
            receipts.release();
        } else if (line.startsWith("port ")) {
            ports.add(Integer.valueOf(line.substring("port ".length())));
        }
    }

    /** Returns the shop's port. */
    int start(boolean guarded, boolean sendsReceipts, String url) throws IOException, InterruptedException {
        Writer orders = process.outputWriter(UTF_8);
        orders.write(guarded + " " + sendsReceipts + " " + url + "\n");
        orders.flush();
        Integer port = ports.poll(TIMEOUT_SECONDS, TimeUnit.SECONDS);
        if (port == null) {
            throw new IllegalStateException("The shop did not start");
        }
        return port;
    }

    /** Waits until any shop has sent one more. */
    void awaitReceipt() throws InterruptedException {
        if (!receipts.tryAcquire(TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
            throw new IllegalStateException("A receipt was not sent");
        }
    }

    /** Its data is thrown away, so it needs no shutdown. */
    @Override
    public void close() {
        process.toHandle().destroyForcibly();
        process.onExit().orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS).join();
    }
}
