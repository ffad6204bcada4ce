package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadMismatchException;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.math.BigDecimal;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.sql.Timestamp;
import java.time.DayOfWeek;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import kotlin.Lazy;
import kotlin.LazyKt;
import kotlin.Pair;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.avro.util.Utf8;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.kafka.support.KafkaNull;
import org.springframework.messaging.Message;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.support.GenericMessage;
import org.springframework.mock.web.MockMultipartFile;
import org.springframework.util.MimeType;
import org.springframework.web.bind.annotation.CookieValue;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

/** Two calls match if, and only if, the method could not tell their requests apart. */
@SuppressWarnings({"UnusedVariable", "unused", "JdkObsolete"}) // Reflection reads the fields.
class SameRequestTest {

    private static final AtomicInteger RUNS = new AtomicInteger();

    @AutoClose
    private static App app;

    private static Desk desk;

    sealed interface Command {}

    record Deposit(int cents) implements Command {}

    record Withdrawal(int cents) implements Command {}

    record Ignored(@JsonIgnore String account) {}

    record WriteOnly(
            @JsonProperty(access = JsonProperty.Access.WRITE_ONLY)
            String card) {}

    static class GetterLess {
        public int cents = 450;
        private final String account;

        GetterLess(String account) {
            this.account = account;
        }
    }

    static class Card {
        private final transient String number;

        Card(String number) {
            this.number = number;
        }

        public String getNumber() {
            return number;
        }
    }

    static class Basket extends ArrayList<String> {
        private static final long serialVersionUID = 1;
        private final String coupon;

        Basket(String coupon) {
            this.coupon = coupon;
        }
    }

    @SuppressWarnings("EqualsHashCode")
    static class Caching {
        private final String name = "tea";
        private final Lazy<String> label$delegate = LazyKt.lazy(() -> name);
        private transient String text;
        private int hash;

        Caching used() {
            text = label$delegate.getValue() + hashCode();
            return this;
        }

        @Override
        public int hashCode() {
            hash = System.identityHashCode(this);
            return hash;
        }
    }

    static class Stamped {
        @JsonIgnore
        public Instant receivedAt = Instant.now();

        @JsonIgnore
        public UUID traceId = UUID.randomUUID();

        @JsonIgnore
        public String tenant;

        static Stamped of(String tenant) {
            Stamped stamped = new Stamped();
            stamped.tenant = tenant;
            return stamped;
        }
    }

    record StampedRecord(int cents, @JsonIgnore Instant receivedAt) {
        StampedRecord {
            receivedAt = Instant.now();
        }
    }

    /** A sender may set this id, so it counts. */
    static class Numbered {
        public UUID id = UUID.randomUUID();
    }

    static class Node {
        public String name;
        public Node next;

        static Node ring(String first, String second) {
            Node node = chain(2);
            node.name = first;
            node.next.name = second;
            node.next.next = node;
            return node;
        }

        static Node chain(int length) {
            Node head = null;
            for (int i = 0; i < length; i++) {
                Node node = new Node();
                node.next = head;
                head = node;
            }
            return head;
        }
    }

    static class Paid extends SpecificRecordBase {
        private static final long serialVersionUID = 1;
        static final Schema SCHEMA =
                SchemaBuilder.record("Paid").fields().requiredString("order").endRecord();

        private transient Object order;

        Paid(Object order) {
            this.order = order;
        }

        @Override
        public Schema getSchema() {
            return SCHEMA;
        }

        @Override
        public Object get(int field) {
            return order;
        }

        @Override
        public void put(int field, Object value) {
            order = value;
        }
    }

    record Transfer(String id, int cents, Set<DayOfWeek> days, Command command) {}

    /** As a later release has it, under another name and with more fields. */
    record Remittance(boolean express, Set<DayOfWeek> days, int cents, String id, String note, Command command) {}

    static class Desk {
        @Idempotent(key = "#key", scope = "'shared'")
        int take(String key, Object request) {
            return RUNS.incrementAndGet();
        }

        @Idempotent(key = "#key", scope = "'shared'")
        int book(String key, Command command) {
            return RUNS.incrementAndGet();
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "{#command}")
        int bookByExpression(String key, Command command) {
            return RUNS.incrementAndGet();
        }

        @Idempotent(key = "#key", scope = "'shared'")
        int number(String key, Numbered request) {
            return RUNS.incrementAndGet();
        }

        @Idempotent(key = "#transfer.id", scope = "'shared'")
        int transfer(Transfer transfer) {
            return RUNS.incrementAndGet();
        }

        @Idempotent(key = "#remittance.id", scope = "'shared'")
        int remit(Remittance remittance) {
            return RUNS.incrementAndGet();
        }

        @KafkaListener(topics = "none", autoStartup = "false")
        @Idempotent(key = "#id")
        int record(@Header String id, ConsumerRecord<String, GenericRecord> record) {
            return RUNS.incrementAndGet();
        }

        @KafkaListener(topics = "none", autoStartup = "false")
        @Idempotent(key = "#id")
        int message(@Header String id, Message<?> message) {
            return RUNS.incrementAndGet();
        }

        @KafkaListener(topics = "none", autoStartup = "false")
        @Idempotent(key = "#body")
        int headers(
                String body,
                @Header String tenant,
                @Header(KafkaHeaders.RECEIVED_KEY) String account,
                @Header(KafkaHeaders.OFFSET) long position,
                @Header String traceId,
                @Header("retry_topic-attempts") int tries) {
            return RUNS.incrementAndGet();
        }
    }

    record Body(
            String id,

            @JsonProperty(access = JsonProperty.Access.WRITE_ONLY)
            String card) {}

    @RestController
    static class Api {
        @PostMapping("/one")
        @Idempotent(key = "#body.id")
        int one(
                @RequestBody Body body,
                @RequestHeader("X-Account") String header,
                @RequestHeader("${tracing.header:traceparent}") String trace,
                @CookieValue String account,
                @CookieValue("JSESSIONID") String session,
                @RequestHeader String authorization) {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/all")
        @Idempotent(key = "#body.id")
        int all(@RequestBody Body body, @RequestHeader Map<String, String> headers) {
            return RUNS.incrementAndGet();
        }
    }

    @BeforeAll
    static void start() {
        app = new App(false, List.of(Desk.class, Api.class), "logging.level.dev.onceguard.spring.internal.json=info");
        desk = app.bean(Desk.class);
    }

    static Stream<Arguments> differentRequests() throws Exception {
        return Stream.of(
                pair("an ignored field", new Ignored("a"), new Ignored("b")),
                pair("a write-only field", new WriteOnly("a"), new WriteOnly("b")),
                pair("a field with no getter", new GetterLess("a"), new GetterLess("b")),
                pair("a transient property", new Card("a"), new Card("b")),
                pair("an ignored field beside self-filled ones", Stamped.of("a"), Stamped.of("b")),
                pair("a field of a list", new Basket("a"), new Basket("b")),
                pair("the type, nested", List.of(new Deposit(450)), List.of(new Withdrawal(450))),
                pair("the order of a list", List.of("a", "b"), List.of("b", "a")),
                pair("the borders of texts", List.of("ab", "c"), List.of("a", "bc")),
                pair("lone surrogates", "\ud800", "\ud801"),
                pair("a number and its text", 1, "1"),
                pair("the last digit", 9007199254740992L, 9007199254740993L),
                pair("which key has which value", Map.of("a", 1, "b", 2), Map.of("a", 2, "b", 1)),
                pair("a nanosecond", new Timestamp(0), Timestamp.from(Instant.ofEpochSecond(0, 1))),
                pair("a closed type", Path.of("a"), Path.of("b")),
                pair("a cycle", Node.ring("a", "b"), Node.ring("a", "c")),
                pair("the depth", Node.chain(400), Node.chain(401)),
                pair("a tree", tree("{\"a\":1}"), tree("{\"a\":2}")),
                pair("a proxy's target", proxy(new Card("a")), proxy(new Card("b"))),
                pair(
                        "a file's content",
                        new MockMultipartFile("f", new byte[] {1}),
                        new MockMultipartFile("f", new byte[] {2})),
                pair("a Kotlin data class", new Pair<>("a", 1), new Pair<>("a", 2)),
                pair("a protobuf message", struct("a", "b"), struct("a", "c")),
                pair("a generic Avro record", avro(Paid.SCHEMA, "a"), avro(Paid.SCHEMA, "b")),
                pair("a specific Avro record", new Paid("a"), new Paid("b")));
    }

    static Stream<Arguments> equalRequests() throws Exception {
        Struct used = struct("b", "a");
        assertThat(used.hashCode() + used.toString()).isNotEmpty();
        MimeType printed = new MimeType("text", "plain");
        assertThat(printed).hasToString("text/plain");
        Schema evolved = SchemaBuilder.record("Paid")
                .fields()
                .optionalString("note")
                .requiredString("order")
                .endRecord();
        return Stream.of(
                pair("a set", new LinkedHashSet<>(List.of("a", "b")), new LinkedHashSet<>(List.of("b", "a"))),
                pair(
                        "a map",
                        new TreeMap<>(Map.of(1, "a", 2, "b")),
                        new TreeMap<>(Map.of(1, "a", 2, "b")).descendingMap()),
                pair("a list's class", List.of("a"), new LinkedList<>(List.of("a"))),
                pair("a number's class and scale", List.of(10, 0.5), List.of(new BigDecimal("10.00"), 0.5f)),
                pair("caches", new Caching(), new Caching().used()),
                pair("a cached text", new MimeType("text", "plain"), printed),
                pair("self-filled fields", Stamped.of("a"), Stamped.of("a")),
                pair("a self-filled component", new StampedRecord(1, null), new StampedRecord(1, null)),
                pair("a cycle", Node.ring("a", "b"), Node.ring("a", "b")),
                pair("a tree", tree("{\"a\":1,\"b\":2}"), tree("{\"b\":2.0,\"a\":1}")),
                pair("a proxy", proxy(new Card("a")), proxy(new Card("a"))),
                pair("a protobuf map", struct("a", "b"), used),
                pair("an Avro schema that has grown", avro(Paid.SCHEMA, "a"), avro(evolved, new Utf8("a"))),
                pair("an Avro record's class", avro(Paid.SCHEMA, "a"), new Paid("a")));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource
    void differentRequests(String name, List<Object> requests) {
        desk.take("different " + name, requests.get(0));

        assertMismatch(() -> desk.take("different " + name, requests.get(1)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource
    void equalRequests(String name, List<Object> requests) {
        assertThat(desk.take("equal " + name, requests.get(0))).isEqualTo(desk.take("equal " + name, requests.get(1)));
    }

    @Test
    void aWithdrawalIsNotTheDepositBeforeIt() {
        assertThat(desk.book("k", new Deposit(450))).isEqualTo(desk.book("k", new Deposit(450)));
        desk.bookByExpression("k", new Deposit(450));

        assertMismatch(() -> desk.book("k", new Withdrawal(450)));
        assertMismatch(() -> desk.bookByExpression("k", new Withdrawal(450)));
    }

    /** An enum's hash code, and so its place in a set, differs in each JVM. */
    @Test
    void theFingerprintIsTheSameInEveryJvmAndAfterAClassIsRenamedOrGainsFields() {
        Set<DayOfWeek> days = new HashSet<>(List.of(DayOfWeek.values()));
        desk.transfer(new Transfer("k", 450, days, new Deposit(1)));
        desk.remit(new Remittance(false, days, 450, "k", null, new Deposit(1)));

        assertThat(List.of("Desk.transfer", "Desk.remit"))
                .allSatisfy(name -> assertThat(app.bean(IdempotencyGuard.class)
                                .find(IdempotencyScope.of("shared", name), IdempotencyKey.of("k"))
                                .orElseThrow()
                                .fingerprint())
                        .hasToString("PayloadFingerprint[cdfd43eb]"));
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void aMismatchNamesTheFieldsThatCountAndTheRemedy(CapturedOutput log) {
        Numbered retry = new Numbered();
        desk.number("k", new Numbered());

        assertMismatch(() -> desk.number("k", retry));
        assertThat(log)
                .contains("Desk.number()", "Numbered.id", "fingerprint = ")
                .doesNotContain(retry.id.toString());
    }

    @Test
    void whatCannotBeComparedIsRefusedUntouchedBeforeTheMethodRuns() {
        InputStream stream = new ByteArrayInputStream(new byte[1]);
        Supplier<String> function = () -> "a";
        Stream<String> lines = Stream.of("a");
        int runs = RUNS.get();

        assertThat(List.of(stream, function, lines, Node.chain(100_000)))
                .allSatisfy(each -> assertThatThrownBy(() -> desk.take("refused", List.of(each)))
                        .isInstanceOf(IllegalArgumentException.class)
                        .hasMessageContainingAll("Desk.take()", "fingerprint = "));
        assertThat(RUNS).hasValue(runs);
        assertThat(lines).containsExactly("a");
    }

    @Test
    void anAvroRecordAndATombstoneAreHandledOnce() {
        GenericRecord paid = avro(Paid.SCHEMA, "a");
        assertThat(desk.record("avro", new ConsumerRecord<>("t", 0, 1, "ann", paid)))
                .isEqualTo(desk.record("avro", new ConsumerRecord<>("t", 1, 2, "ann", paid)));
        assertThat(desk.record("gone", new ConsumerRecord<>("t", 0, 1, "ann", null)))
                .isEqualTo(desk.record("gone", new ConsumerRecord<>("t", 0, 2, "ann", null)));
        assertThat(desk.message("gone", new GenericMessage<>(KafkaNull.INSTANCE)))
                .isEqualTo(desk.message("gone", new GenericMessage<>(KafkaNull.INSTANCE)));

        assertMismatch(() -> desk.record("gone", new ConsumerRecord<>("t", 0, 3, "ann", paid)));
        assertMismatch(() -> desk.record("gone", new ConsumerRecord<>("t", 0, 3, "bob", null)));
        assertMismatch(() -> desk.message("gone", new GenericMessage<>(Map.of())));
    }

    @Test
    void aSendersHeadersCountAndThoseOfADeliveryDoNot() {
        assertThat(desk.headers("m", "acme", "ann", 1, "t1", 1))
                .isEqualTo(desk.headers("m", "acme", "ann", 2, "t2", 2));

        assertMismatch(() -> desk.headers("m", "other", "ann", 1, "t1", 1));
        assertMismatch(() -> desk.headers("m", "acme", "bob", 1, "t1", 1));
    }

    @Test
    void aControllersWriteOnlyFieldAndDeclaredHeaderCountAndTracingDoesNot() throws Exception {
        for (String path : List.of("/one", "/all")) {
            int first = Integer.parseInt(post(path, "4111", "a", "t1").body());

            assertThat(post(path, "4111", "a", "t2").body()).asInt().isEqualTo(first);
            assertThat(post(path, "5500", "a", "t1").statusCode()).isEqualTo(422);
            assertThat(post(path, "4111", "b", "t1").statusCode()).isEqualTo(422);
        }
    }

    @Test
    void aDeclaredCookieCounts() throws Exception {
        App.send(request("/one", "cookie", "4111", "a", "t1").setHeader("Cookie", "account=a; JSESSIONID=1"));

        assertThat(App.send(request("/one", "cookie", "4111", "a", "t1").setHeader("Cookie", "account=b; JSESSIONID=1"))
                        .statusCode())
                .isEqualTo(422);
    }

    private static HttpResponse<String> post(String path, String card, String account, String trace) throws Exception {
        return App.send(request(path, "k", card, account, trace));
    }

    private static HttpRequest.Builder request(String path, String id, String card, String account, String trace) {
        return App.request(app.port(), path, "ann", null, "{\"id\":\"" + id + "\",\"card\":\"" + card + "\"}")
                .header("X-Account", account)
                .header("Cookie", "account=a; JSESSIONID=" + trace)
                .header("traceparent", trace);
    }

    private static void assertMismatch(Runnable call) {
        int runs = RUNS.get();
        assertThatThrownBy(call::run).isInstanceOf(PayloadMismatchException.class);
        assertThat(RUNS).hasValue(runs);
    }

    private static Arguments pair(String name, Object first, Object second) {
        return Arguments.of(name, List.of(first, second));
    }

    private static Object tree(String json) throws Exception {
        return new ObjectMapper().readTree(json);
    }

    private static Object proxy(Card card) {
        ProxyFactory factory = new ProxyFactory(card);
        factory.setOpaque(true);
        return factory.getProxy();
    }

    private static Struct struct(String... keys) {
        Struct.Builder struct = Struct.newBuilder();
        for (String key : keys) {
            struct.putFields(key, Value.newBuilder().setStringValue(key).build());
        }
        return struct.build();
    }

    private static GenericRecord avro(Schema schema, Object order) {
        GenericRecord record = new GenericData.Record(schema);
        record.put("order", order);
        return record;
    }
}
