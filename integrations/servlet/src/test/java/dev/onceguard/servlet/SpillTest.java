package dev.onceguard.servlet;

import static dev.onceguard.servlet.Dispatching.CREATED;
import static dev.onceguard.servlet.Dispatching.all;
import static dev.onceguard.servlet.Dispatching.inTurn;
import static dev.onceguard.servlet.Dispatching.later;
import static dev.onceguard.servlet.Request.form;
import static dev.onceguard.servlet.Request.post;
import static dev.onceguard.servlet.Writing.LARGE;
import static dev.onceguard.servlet.Writing.handler;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Bodies that find no room in memory. Only Linux shows the files that are open and have no name. */
@EnabledOnOs(OS.LINUX)
class SpillTest extends FilterFixture {
    /** Enough that a body is counted at first, and then spills. */
    private static final int BUDGET = 40_000;

    private static final Handler ECHO = Reading.echo(Reading::stream);
    private static final Handler DISPATCH = (request, response) -> request.startAsync().dispatch();

    private final MemoryBudget memory = new MemoryBudget(BUDGET);

    @TempDir
    Path directory;

    @Override
    IdempotencyFilter.Builder filter() {
        return super.filter().memory(memory).spillDirectory(directory);
    }

    @AfterEach
    void everyFileIsClosedAndAllMemoryIsBack() throws InterruptedException {
        await(() -> openFiles().isEmpty() && memory.free() == BUDGET);
    }

    @Test
    void aFileIsItsOwnersAloneAndHasNoName() throws Exception {
        Site site = serve(Reading.echo(request -> List.of(
                PosixFilePermissions.toString(Files.getPosixFilePermissions(openFiles().get(0))),
                directory.toFile().list().length)));
        assertThat(site.send(large()).text()).isEqualTo("[rw-------, 0]");
    }

    @Test
    void aBodyStaysInMemoryWhileThereIsRoom() throws Exception {
        Site site = serve(Reading.echo(request -> openFiles().size() + " " + memory.free()));
        assertThat(site.send(large().text("x".repeat(BUDGET))).text()).isEqualTo("0 0");
        await(() -> memory.free() == BUDGET);
        assertThat(site.send(large().text("x".repeat(BUDGET + 1))).text()).isEqualTo("1 " + BUDGET);
    }

    @Test
    void aBodyCanBeReadUntilItsRequestEnds() throws Exception {
        Handler interrupted = (request, response) -> {
            Thread.currentThread().interrupt();
            String body = Reading.stream(request);
            assertThat(Thread.interrupted()).isTrue();
            response.getWriter().print(body);
        };
        for (Handler handler : List.of(
                ECHO, interrupted, later(ECHO), inTurn(DISPATCH, ECHO), inTurn(DISPATCH, DISPATCH, later(ECHO)))) {
            Request request = large();
            Site site = serve(handler);
            assertThat(site.send(request).text()).isEqualTo(LARGE);
            assertThat(site.send(request.chunked()).text()).isEqualTo(LARGE);
            assertThat(site.runs()).isOne();
            assertThat(serve(filter().key(r -> null).keyRequired(false), handler).send(request).text())
                    .isEqualTo(LARGE);
        }
    }

    @Test
    void aFormOnDiskGivesItsFieldsToTheKeyFunctionAndTheHandler() throws Exception {
        Site site = serve(
                filter().key(request -> request.getParameter("token")),
                Reading.echo(request -> request.getParameter("text") + Reading.stream(request)));
        Request request = form("text=" + LARGE + "&token=7");
        assertThat(site.send(request).text()).isEqualTo(LARGE);
        assertReplayed(site.send(request));
    }

    @Test
    void textOnDiskIsReplayedWhole() throws Exception {
        String text = "🎫é".repeat(30_000);
        Site site = serve(handler(Writing.type("text/plain;charset=UTF-8"), Writing.text(text)));
        assertRan(site.send(post()));
        Answer retry = site.send(post());
        assertReplayed(retry);
        assertThat(retry.text()).isEqualTo(text);
    }

    @Test
    void aRequestThatFailsLeavesNothing() throws Exception {
        Handler fails = handler(r -> r.setBufferSize(200_000), Writing.bytes(LARGE), Writing.THROW);
        Handler timesOut = (request, response) -> request.startAsync().setTimeout(1);
        for (Handler handler :
                List.of(fails, inTurn(DISPATCH, fails), all((q, r) -> q.startAsync(), fails), timesOut)) {
            assertThat(serve(handler).send(large()).status()).isEqualTo(500);
        }
    }

    @Test
    void aRequestThatIsRefusedLeavesNothing() throws Exception {
        Site site = serve(filter().maxRequestBytes(LARGE.length()), CREATED);
        Request request = large();
        assertRan(site.send(request));
        assertMismatch(site.send(request.to("/refunds")));
        assertProblem(site.send(request.without("Caller")), 400, "missing-caller");
        assertProblem(site.send(request.text(LARGE + "1").chunked()), 413, "body-too-large");
    }

    @Test
    void aClientThatGoesInTheMiddleOfItsBodyLeavesNothing() throws Exception {
        try (Connection connection = serve(CREATED).openWithoutBody(large())) {
            connection.write(LARGE.substring(1));
            await(() -> openFiles().size() == 1);
        }
    }

    @Test
    void withoutADiskALargeBodyIsRefusedBeforeItRunsAndASmallOnePasses() throws Exception {
        Site site = serve(filter().memory(new MemoryBudget(0)), CREATED);
        Request request = large().text("x".repeat(8 << 20));
        Files.delete(directory);
        assertProblem(site.send(request), 503, "no-room");
        assertThat(site.runs()).isZero();
        assertRan(site.send(large().text("x".repeat(Spool.SMALL)).chunked()));

        Files.createDirectory(directory);
        assertRan(site.send(request));
    }

    @Test
    void withoutADiskAnAnswerIsStillStoredAndReplayed() throws Exception {
        Site site = serve(handler(Writing.bytes("<"), Writing.bytes(LARGE), Writing.bytes(">")));
        Files.delete(directory);
        assertRan(site.send(post()));
        assertThat(site.send(post()).text()).isEqualTo("<" + LARGE + ">");
        assertThat(site.runs()).isOne();
    }

    @Test
    void aDirectoryThatIsMissingIsRefusedAtStartUp() {
        assertThatIllegalArgumentException()
                .isThrownBy(filter().spillDirectory(directory.resolve("absent"))::build)
                .withMessageContaining("absent");
    }

    private static Request large() {
        return post().text(LARGE).with("Idempotency-Key", UUID.randomUUID().toString());
    }

    private static void await(BooleanSupplier condition) throws InterruptedException {
        long start = System.nanoTime();
        while (!condition.getAsBoolean() && System.nanoTime() - start < Connection.PATIENCE.toNanos()) {
            Thread.sleep(5);
        }
        assertThat(condition.getAsBoolean()).isTrue();
    }

    private List<Path> openFiles() {
        List<Path> open = new ArrayList<>();
        for (File descriptor : new File("/proc/self/fd").listFiles()) {
            try {
                if (Files.readSymbolicLink(descriptor.toPath()).startsWith(directory)) {
                    open.add(descriptor.toPath());
                }
            } catch (IOException closedMeanwhile) {
                continue;
            }
        }
        return open;
    }
}
