package dev.onceguard.servlet;

import static dev.onceguard.httpcontract.Request.file;
import static dev.onceguard.httpcontract.Request.form;
import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.httpcontract.Request.upload;
import static dev.onceguard.servlet.Container.JETTY;
import static dev.onceguard.servlet.Container.TOMCAT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.httpcontract.Answer;
import dev.onceguard.httpcontract.Connection;
import dev.onceguard.httpcontract.Request;
import dev.onceguard.testservers.ChildJvm;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each crowd has more than fits in the server's heap of 256 MiB. The containers take turns, to save time. */
class SmallHeapTest {
    private static final int LARGEST = 10 << 20;
    private static final int OVER_THE_HEAP = 28;

    /** Only the optimising compiler hashes with the processor's own instructions. */
    private static final Map<String, String> OPTIONS =
            Map.of("_JAVA_OPTIONS", "-Xmx256m -XX:+ExitOnOutOfMemoryError -XX:TieredStopAtLevel=4");

    private static final Map<Container, Child> CHILDREN = new EnumMap<>(Container.class);

    private final String content = "0123456789".repeat(LARGEST / 10 - 20);

    @AfterAll
    static void stop() {
        for (Child child : CHILDREN.values()) {
            try (ChildJvm jvm = child.jvm()) {
                jvm.send("stop");
                jvm.awaitExit();
            }
        }
        CHILDREN.clear();
    }

    @ParameterizedTest
    @EnumSource(Container.class)
    void sixtyFourOfTheLargestBodiesAllPass(Container container) throws Exception {
        assertAllAreRead(container, 64, post().bytes("x".repeat(LARGEST)).to("/stream"));
    }

    @Test
    void chunkedBodiesThatAreReadAsynchronously() throws Exception {
        assertAllAreRead(JETTY, OVER_THE_HEAP, post().bytes(content).chunked().to("/async"));
    }

    @Test
    void jsonThatIsPutInOrder() throws Exception {
        Request json = post("application/json", "{\"text\":\"" + content + "\"}");
        assertAllAreRead(TOMCAT, OVER_THE_HEAP, json.to("/json"));
    }

    /** The shape that takes the most memory to put in order. */
    @Test
    void jsonOfManyShortMembers() throws Exception {
        StringBuilder json = new StringBuilder("{");
        for (int i = 0; json.length() < LARGEST - 20; i++) {
            json.append('"').append(Integer.toString(i, 36)).append("\":0,");
        }
        assertAllAreRead(TOMCAT, 3, post("application/json", json + "\"\":0}").to("/json"));
    }

    @Test
    void formsOfWhichTheHandlerWantsOneField() throws Exception {
        assertAllGet(
                "7", TOMCAT, OVER_THE_HEAP, form("text=" + content + "&token=7").to("/field"));
    }

    @Test
    void uploadsThatTheHandlerParses() throws Exception {
        assertAllAreRead(
                JETTY, OVER_THE_HEAP, upload("xyz", file("f", "a.csv", content)).to("/stream"));
    }

    /** A limit on the size of the child's files stands for a disk that fills in the middle of a body. */
    @ParameterizedTest
    @EnumSource(Container.class)
    @EnabledOnOs(OS.LINUX)
    void aFullDiskRefusesARequestAndLeavesItsKeyFree(Container container) throws Exception {
        Child child = CHILDREN.computeIfAbsent(container, Child::start);
        // Its buffer doubles, and so outgrows the memory for bodies.
        Request large = alone(post().bytes(content).chunked().to("/stream"));
        child.limitFileSize("100000");
        try {
            FilterFixture.assertProblem(child.send(large), 503, "no-room");
            FilterFixture.assertRan(child.send(alone(post().to("/stream"))));
        } finally {
            child.limitFileSize("unlimited");
        }
        FilterFixture.assertRan(child.send(large));
    }

    private static Request alone(Request request) {
        return inCrowdOf(1, request).with("Idempotency-Key", UUID.randomUUID().toString());
    }

    private static Request inCrowdOf(int clients, Request request) {
        return request.plus("Crowd", UUID.randomUUID().toString())
                .plus("Crowd-Size", Integer.toString(clients))
                .plus("Connection", "close");
    }

    private static void assertAllAreRead(Container container, int clients, Request request) throws Exception {
        assertAllGet(checksum(request.body()), container, clients, request);
    }

    private static void assertAllGet(String expected, Container container, int clients, Request request)
            throws Exception {
        Child child = CHILDREN.computeIfAbsent(container, Child::start);
        byte[] body = request.wire().substring(request.head().length()).getBytes(ISO_8859_1);
        Request inCrowd = inCrowdOf(clients, request);
        List<Callable<String>> calls = new ArrayList<>();
        for (int i = 0; i < clients; i++) {
            String head = inCrowd.with("Idempotency-Key", UUID.randomUUID().toString())
                    .head();
            calls.add(() -> child.send(head, body, expected));
        }
        List<String> outcomes = new ArrayList<>();
        ExecutorService threads = Executors.newFixedThreadPool(clients);
        try {
            for (Future<String> outcome : threads.invokeAll(calls)) {
                outcomes.add(outcome.get());
            }
        } finally {
            threads.shutdownNow();
        }
        if (!outcomes.stream().allMatch("passed"::equals)) {
            // So that the next test fails only for reasons of its own.
            CHILDREN.remove(container).jvm().kill();
        }
        assertThat(outcomes).as("%s", child.jvm().lines()).containsOnly("passed");
    }

    private static String checksum(String bytes) throws IOException {
        return SmallHeapServer.checksum(new ByteArrayInputStream(bytes.getBytes(ISO_8859_1)));
    }

    private record Child(ChildJvm jvm, String pid, int port) {
        static Child start(Container container) {
            ChildJvm jvm = ChildJvm.start(OPTIONS, SmallHeapServer.class, container.name());
            String pid = jvm.awaitLine("pid ").substring("pid ".length());
            return new Child(jvm, pid, Integer.parseInt(jvm.awaitLine("port ").substring("port ".length())));
        }

        void limitFileSize(String bytes) throws Exception {
            Process prlimit = new ProcessBuilder("prlimit", "--pid", pid, "--fsize=" + bytes + ":").start();
            assertThat(prlimit.waitFor()).isZero();
        }

        Answer send(Request request) throws IOException {
            try (Connection connection = new Connection(port)) {
                return connection.write(request.wire()).answer();
            }
        }

        String send(String head, byte[] body, String expected) {
            try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
                socket.setSoTimeout(150_000);
                socket.getOutputStream().write(head.getBytes(ISO_8859_1));
                socket.getOutputStream().write(body);
                Answer answer = Answer.parse(new String(socket.getInputStream().readAllBytes(), ISO_8859_1), true);
                return answer.status() == 200 && answer.body().equals(expected) ? "passed" : answer.toString();
            } catch (IOException e) {
                return e.toString();
            }
        }
    }
}
