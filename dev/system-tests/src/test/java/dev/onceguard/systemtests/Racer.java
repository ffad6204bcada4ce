package dev.onceguard.systemtests;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jdbi.v3.core.Jdbi;

/**
 * A child JVM whose threads all want the answer to every key on each line of its input. It prints {@code answer KEY
 * VALUE} once per thread and key, {@code busy KEY} when it is told to come back, and {@code error} for all else.
 */
final class Racer {

    static final int THREADS = 16;

    private final String name;
    private final IdempotencyGuard guard;
    private final Jdbi ledger;

    private Racer(String name, String storeUrl, String ledgerUrl) {
        this.name = name;
        this.guard = IdempotencyGuard.of(Stores.open(storeUrl, Duration.ofMinutes(1)));
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(ledgerUrl);
        this.ledger = Jdbi.create(pool);
    }

    public static void main(String[] args) throws Exception {
        Racer racer = new Racer(args[0], args[1], args[2]);
        ExecutorService threads = Executors.newFixedThreadPool(THREADS);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        System.out.println("ready");
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            List<String> keys = List.of(line.split(" ", -1));
            threads.invokeAll(Collections.nCopies(THREADS, Executors.callable(() -> racer.race(keys))));
            System.out.println("ready");
        }
        threads.shutdown();
    }

    /** A busy key goes to the back, so that the losers of one key are in time to race for the next. */
    private void race(List<String> keys) {
        Queue<String> unanswered = new ArrayDeque<>(keys);
        for (String key = unanswered.poll(); key != null; key = unanswered.poll()) {
            try {
                System.out.println("answer " + key + " " + call(key).value());
            } catch (OperationInProgressException e) {
                System.out.println("busy " + key);
                unanswered.add(key);
            } catch (Throwable e) {
                System.out.println("error " + key + " " + e);
            }
        }
    }

    private Run<String> call(String key) throws InterruptedException {
        return guard.run(
                IdempotencyScope.of("race"),
                IdempotencyKey.of(key),
                PayloadFingerprint.of(key),
                ResultCodec.string(),
                reservation -> execute(key));
    }

    private String execute(String key) throws InterruptedException {
        String answer = name + "/" + UUID.randomUUID();
        ledger.useHandle(handle -> handle.execute("INSERT INTO executions VALUES (?, ?)", key, answer));
        Thread.sleep(10); // Work takes time, during which rivals arrive.
        return answer;
    }
}
