package dev.onceguard.systemtests;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.ReservationLostException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A child JVM that takes every cell to its point, each on a thread of its own, and prints {@code stopped KEY}. A line of
 * input lets them all go on, and each then prints {@code ended KEY ANSWER}. Any URLs after the first give each cell a
 * database of its own.
 */
final class StoppingShop {

    static final String LOST = "lost";

    private static final Duration LEASE = Duration.ofSeconds(2);

    private StoppingShop() {}

    public static void main(String[] args) throws IOException {
        Shop first = new Shop(args[0], LEASE);
        CompletableFuture<String> goOn = new CompletableFuture<>();
        for (Cell cell : Cell.all()) {
            int own = 1 + Cell.all().indexOf(cell);
            Shop shop = own < args.length ? new Shop(new Shop(args[own], LEASE), first) : first;
            Thread thread = new Thread(() -> System.out.println("ended " + cell.key() + " " + order(shop, cell, goOn)));
            // The test is waiting for a line that will never come.
            thread.setUncaughtExceptionHandler((unused, e) -> {
                e.printStackTrace();
                System.exit(1);
            });
            thread.start();
        }
        goOn.complete(new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine());
    }

    private static String order(Shop shop, Cell cell, CompletableFuture<String> goOn) {
        try {
            return shop.placeOrder(cell, point -> {
                if (point == cell.point()) {
                    System.out.println("stopped " + cell.key());
                    goOn.join();
                }
            });
        } catch (ReservationLostException e) {
            return LOST;
        }
    }
}
