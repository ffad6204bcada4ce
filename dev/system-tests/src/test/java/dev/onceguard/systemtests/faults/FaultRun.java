package dev.onceguard.systemtests.faults;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.testservers.ChildJvm;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;

/** Three workers on one server. Each suffers one fault after another, while the others suffer theirs. */
final class FaultRun implements AutoCloseable {

    private static final int WORKERS = 3;

    private record Planned(Fault fault, int number, long seed) {}

    final History history = new History();

    private final Server server;
    private final Random random;
    private final List<Node> nodes = new ArrayList<>();
    private final ExecutorService injectors = Executors.newFixedThreadPool(WORKERS);
    private int planned;

    FaultRun(Server server, long seed, boolean sound, Path folder) throws IOException {
        this.server = server;
        this.random = new Random(seed);
        long origin = System.nanoTime();
        AtomicInteger started = new AtomicInteger();
        Node.Launcher launcher = (clock, proxy) -> {
            int number = started.incrementAndGet();
            return ChildJvm.start(
                    clock.environment(),
                    Worker.class,
                    "w" + number,
                    "" + (seed * 1_000_003 + number),
                    "" + origin,
                    server.urlVia(proxy),
                    "" + sound);
        };
        for (int i = 0; i < WORKERS; i++) {
            nodes.add(new Node(server, history, folder.resolve("clock" + i), launcher));
        }
    }

    /** Injects rounds of these kinds, each in an order that the seed decides, until there have been so many faults. */
    void inject(List<Fault> kinds, int count) throws Exception {
        awaitAnswers();
        for (int left = count; left > 0; left -= kinds.size()) {
            List<Fault> round = new ArrayList<>(kinds);
            Collections.shuffle(round, random);
            injectRound(round.subList(0, Math.min(left, round.size())));
        }
    }

    /** A crash comes last and alone, since it would excuse whatever the other faults had cost. */
    private void injectRound(List<Fault> faults) throws Exception {
        Queue<Planned> queue = new ConcurrentLinkedQueue<>();
        faults.stream()
                .filter(fault -> fault != Fault.CRASH_THE_SERVER)
                .forEach(fault -> queue.add(new Planned(fault, planned++, random.nextLong())));
        // Or a round of one fault would always go to the same worker.
        Collections.shuffle(nodes, random);
        List<Callable<Void>> tasks =
                nodes.stream().map(node -> injector(node, queue)).toList();
        for (Future<Void> task : injectors.invokeAll(tasks)) {
            task.get();
        }
        if (faults.contains(Fault.CRASH_THE_SERVER)) {
            nodes.forEach(node -> node.note(Fault.CRASH_THE_SERVER));
            server.crashAndRestart();
            awaitAnswers();
        }
    }

    private static Callable<Void> injector(Node node, Queue<Planned> queue) {
        return () -> {
            for (Planned next = queue.poll(); next != null; next = queue.poll()) {
                node.inject(next.fault(), next.number(), new Random(next.seed()));
                node.awaitAnswer();
            }
            return null;
        };
    }

    private void awaitAnswers() throws InterruptedException {
        for (Node node : nodes) {
            node.awaitAnswer();
        }
    }

    /** Stops the workers, and holds their history against what the server has. */
    List<String> violations() throws Exception {
        nodes.forEach(Node::kill);
        // Ends the transactions of the dead, so that no commit is still on its way.
        nodes.forEach(Node::close);
        server.crashAndRestart();
        return history.violations(storedAnswers(), server.businessRows());
    }

    private Map<Integer, String> storedAnswers() {
        Map<IdempotencyKey, PayloadFingerprint> payloads = new LinkedHashMap<>();
        history.keys().forEach(key -> payloads.put(IdempotencyKey.of("k" + key), Caller.payloadOf(key)));
        Map<Integer, String> stored = new HashMap<>();
        try (Client client = Client.open(server.url())) {
            IdempotencyGuard.builder(client.store())
                    .maxRunTime(Duration.ZERO)
                    .build()
                    .beginAll(Caller.SCOPE, payloads)
                    .forEach((key, outcome) -> {
                        if (outcome instanceof Outcome.Replay replay) {
                            stored.put(Integer.valueOf(key.value().substring(1)), replay.value(ResultCodec.string()));
                        }
                    });
        }
        return stored;
    }

    @Override
    public void close() {
        injectors.shutdownNow();
        nodes.forEach(Node::close);
    }
}
