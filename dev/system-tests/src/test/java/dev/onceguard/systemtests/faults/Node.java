package dev.onceguard.systemtests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.systemtests.faults.Life.Ending;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.SkewedClock;
import dev.onceguard.testservers.TcpProxy;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** A worker with a clock and a network of its own, and the faults that can be done to it, by one thread at a time. */
final class Node implements AutoCloseable {

    private static final long LEASE_MILLIS = Worker.LEASE.toMillis();

    private final Server.Requests requests;
    private final History history;
    private final TcpProxy proxy;
    private final SkewedClock clock;
    private final Launcher launcher;
    private volatile ChildJvm worker;
    private Life life;
    private int linesRead;
    private int commands;

    /** Starts a worker with a name of its own. */
    interface Launcher {
        ChildJvm start(SkewedClock clock, TcpProxy proxy) throws IOException;
    }

    Node(Server server, History history, Path clockFile, Launcher launcher) throws IOException {
        this.requests = server.requests();
        this.history = history;
        this.proxy = TcpProxy.to(server.address());
        this.clock = new SkewedClock(clockFile);
        this.launcher = launcher;
        start();
    }

    /** Returns once a lease that the fault has cost would have been taken over, so that the next fault cannot excuse that. */
    void inject(Fault fault, int number, Random random) throws Exception {
        note(fault);
        switch (fault) {
            case KILL -> {
                kill();
                start();
            }
            case PAUSE -> {
                worker.pause();
                Thread.sleep(LEASE_MILLIS + 200 + random.nextInt(800));
                worker.resume();
            }
            case SKEW_THE_CLOCK -> skew(Duration.ofMinutes(random.nextInt(-3000, 3000)));
            case CUT_BEFORE_A_COMMIT -> doom(proxy::dropRequest, anyOf(requests.commits(), random));
            case CUT_AFTER_A_COMMIT -> doom(proxy::dropReplyTo, anyOf(requests.commits(), random));
            case SILENCE_A_RENEWAL -> silence(requests.renewal());
            case SILENCE_A_CALL -> silence(anyOf(List.of(requests.claim(), requests.completion()), random));
            case FILL_THE_POOL -> {
                Duration held = Worker.LEASE.multipliedBy(4).dividedBy(3);
                command("fill-the-pool " + held.toNanos());
                Thread.sleep(held.toMillis());
            }
            case BURST -> {
                command("burst " + number * Worker.BURST);
                Thread.sleep(LEASE_MILLIS);
            }
            case SHORT_OUTAGE -> {
                // The probes see a little more than this.
                long millis = Life.MARGIN.toMillis() - 150 - random.nextInt(200);
                proxy.cut();
                Thread.sleep(millis);
                proxy.restore();
                Thread.sleep(LEASE_MILLIS - millis);
            }
            case EXIT -> exitDuringAnOutage(Ending.EXITED);
            case SHUT_DOWN -> {
                command("shut-down-at-exit");
                exitDuringAnOutage(Ending.SHUT_DOWN);
            }
            case CRASH_THE_SERVER -> throw new IllegalArgumentException("That is no fault of one node");
        }
    }

    void note(Fault fault) {
        life.suffered(fault, System.nanoTime());
    }

    /** Waits until the worker has recovered far enough to be given an answer. */
    void awaitAnswer() throws InterruptedException {
        // A worker that died at its start fails here, with its output.
        worker.awaitLine("reached");
        readOutput();
        await(() -> readOutput().stream().anyMatch(line -> line.startsWith("answer")), "the worker to go on");
    }

    void kill() {
        long signalledAt = System.nanoTime();
        worker.kill();
        ended(Ending.KILLED, signalledAt);
    }

    private void start() throws IOException {
        life = new Life();
        linesRead = 0;
        worker = launcher.start(clock, proxy);
    }

    private void ended(Ending how, long signalledAt) {
        life.ended(how, signalledAt, System.nanoTime());
        readOutput();
    }

    private void exitDuringAnOutage(Ending how) throws Exception {
        proxy.cut();
        Thread.sleep(Life.MARGIN.toMillis() * 2 / 3);
        long signalledAt = System.nanoTime();
        worker.terminate();
        Thread.sleep(100);
        proxy.restore();
        worker.awaitExit();
        ended(how, signalledAt);
        start();
    }

    private void skew(Duration skew) throws Exception {
        clock.set(skew);
        await(
                () -> Math.abs(command("tell-the-time") - skew.toMillis() - System.currentTimeMillis()) < 20_000,
                "the worker's clock to jump");
    }

    /** Waits until the worker gives up on the connection, since the next outage would close it and hide a hang. */
    private void silence(String request) throws InterruptedException {
        doom(proxy::silenceRequest, request);
        long silencedAt = System.nanoTime();
        Thread.sleep(LEASE_MILLIS);
        while (proxy.hasSilentConnection()) {
            if (System.nanoTime() - silencedAt > Execution.TIME_TO_RECORD) {
                history.report("a call hung on a silent connection: it sent " + request);
                proxy.cut();
                proxy.restore();
            }
            Thread.sleep(50);
        }
    }

    private void doom(Consumer<String> how, String request) throws InterruptedException {
        how.accept(request);
        await(() -> !proxy.isWaitingToDrop(), "a request with " + request);
    }

    /** Returns the time on the worker's wall clock. */
    private long command(String text) {
        String numbered = text + " " + ++commands;
        worker.send(numbered);
        String reply = "done " + numbered + " ";
        return Long.parseLong(worker.awaitLine(reply).substring(reply.length()));
    }

    private List<String> readOutput() {
        List<String> lines = worker.linesAfter(linesRead);
        linesRead += lines.size();
        history.read(life, lines);
        return lines;
    }

    private static String anyOf(List<String> choices, Random random) {
        return choices.get(random.nextInt(choices.size()));
    }

    private static void await(BooleanSupplier condition, String what) throws InterruptedException {
        for (long start = System.nanoTime(); !condition.getAsBoolean(); Thread.sleep(50)) {
            assertThat(Duration.ofNanos(System.nanoTime() - start))
                    .as("time spent waiting for " + what)
                    .isLessThan(Duration.ofMinutes(1));
        }
    }

    @Override
    public void close() {
        worker.close();
        proxy.close();
    }
}
