package dev.onceguard.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.StringValue;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.json.Jackson2Codec;
import jakarta.persistence.CascadeType;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.PersistenceContext;
import jakarta.persistence.Version;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.hibernate.annotations.UpdateTimestamp;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.PageImpl;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Sort;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** A replay is the first answer, or an honest 410. */
@ExtendWith(OutputCaptureExtension.class)
class SameAnswerTest {

    private static final String BY_FIELDS = "!fields1 ";
    private static boolean gadgetLoaded;

    @AutoClose
    private static App app;

    private static Desk desk;

    static class Payment {
        public int cents = 450;
    }

    static class Ranking {
        public String best = "tea";

        @JsonIgnore
        final Comparator<String> order = Comparator.comparing(String::length);
    }

    static class CardPayment extends Payment {
        public String last4;
    }

    static class Gadget {
        static {
            gadgetLoaded = true;
        }
    }

    static class Receipt {
        @JsonProperty(access = JsonProperty.Access.READ_ONLY)
        public Long id;

        @JsonIgnore
        public String approval;

        @JsonIgnore
        public transient String password;

        public ZonedDateTime at;
        public Set<String> tags;
        public Object extra;
    }

    sealed interface Outcome<T> {}

    record Accepted<T>(T value) implements Outcome<T> {}

    record Declined<T>(Reason reason) implements Outcome<T> {}

    enum Reason {
        FUNDS
    }

    record Line(String item, BigDecimal price) {}

    @SuppressWarnings("ArrayRecordComponent") // It is compared field by field.
    record Report(Page<Line> lines, Map<String, Outcome<Line>> outcomes, int[] counts) {}

    /** No mapper can make one. */
    static final class Money {
        final long cents;

        Money(long euros, long cents) {
            this.cents = 100 * euros + cents;
        }

        Money(String euros, String cents) {
            this(Long.parseLong(euros), Long.parseLong(cents));
        }
    }

    @Entity(name = "Customer")
    static class Customer {
        @Id
        public String id;

        @Version
        public int version;

        @UpdateTimestamp
        public Instant updatedAt;

        public int visits;

        @JsonIgnore
        @OneToMany(mappedBy = "customer", cascade = CascadeType.ALL)
        public List<Invoice> invoices = new ArrayList<>();
    }

    @Entity(name = "Invoice")
    static class Invoice {
        @Id
        public String id;

        @ManyToOne(fetch = FetchType.LAZY)
        public Customer customer;

        @ElementCollection
        public List<String> notes = new ArrayList<>();
    }

    static class Desk {
        @PersistenceContext
        EntityManager entities;

        EntityManager entities() {
            return entities;
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        Payment payment(String key, Payment answer) {
            return answer;
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        Receipt receipt(String key, Receipt answer) {
            return answer;
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        Map<String, Object> map(String key, Map<String, Object> answer) {
            return answer;
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        Outcome<Line> outcome(String key, Outcome<Line> answer) {
            return answer;
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        Page<Outcome<Line>> page(String key, Page<Outcome<Line>> answer) {
            return answer;
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        CompletableFuture<ResponseEntity<List<Report>>> reports(String key, Report answer) {
            return CompletableFuture.completedFuture(ResponseEntity.ok(Arrays.asList(answer)));
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        Money money(String key, Money answer) {
            return answer;
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        StringValue protobuf(String key, StringValue answer) {
            return answer;
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        Ranking ranking(String key, Ranking answer) {
            return answer;
        }

        @Transactional
        @Idempotent(key = "#key", scope = "'shared'")
        public Customer visit(String key, boolean withInvoices) {
            Customer customer = entities.find(Customer.class, "ann");
            customer.visits += withInvoices ? customer.invoices.size() : 1;
            return customer;
        }

        @Idempotent(key = "#key", scope = "'shared'")
        UUID send(String key, Object entity) {
            return UUID.randomUUID();
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        Invoice invoice(String key, Invoice answer) {
            return answer;
        }
    }

    @RestController
    static class Api {
        @PostMapping("/receipt")
        @Transactional
        @Idempotent
        ResponseEntity<?> receipt() {
            Receipt receipt = new Receipt();
            receipt.approval = "never sent";
            return ResponseEntity.ok(receipt);
        }
    }

    @BeforeAll
    static void start() {
        app = new App(
                true,
                List.of(Desk.class, Api.class),
                "spring.jpa.hibernate.ddl-auto=create-drop",
                "logging.level.dev.onceguard.spring.internal=warn");
        desk = app.bean(Desk.class);
        JdbcTemplate jdbc = app.bean(JdbcTemplate.class);
        jdbc.update(
                "INSERT INTO customer (id, version, visits, updated_at) VALUES ('ann', 0, 0, NOW()), ('bob', 0, 0, NOW())");
        jdbc.update("INSERT INTO invoice (id, customer_id) VALUES ('i1', 'ann'), ('i2', 'ann'), ('i3', 'bob')");
    }

    @Test
    void aSubclassReplaysAsItself() {
        CardPayment payment = new CardPayment();
        payment.last4 = "4242";
        desk.payment("subclass", payment);

        assertThat(desk.payment("subclass", null))
                .isInstanceOf(CardPayment.class)
                .usingRecursiveComparison()
                .isEqualTo(payment);
    }

    /** The first release reads every result with the mapper alone. */
    @Test
    void anOlderNodeReadsWhatTheMapperBringsBackAndCannotMisreadTheRest() throws Exception {
        desk.map("plain", Map.of("tags", List.of("a"), "cents", 450));
        desk.map("long", Map.of("cents", 450L));
        ResultCodec<Object> older = Jackson2Codec.of(new ObjectMapper(), Object.class);

        assertThat(older.decode(stored("map", "plain").getBytes(UTF_8))).isEqualTo(desk.map("plain", null));
        byte[] byFields = stored("map", "long").getBytes(UTF_8);
        assertThatThrownBy(() -> older.decode(byFields)).isInstanceOf(IOException.class);
    }

    @Test
    void whatTheMapperWouldLoseReplays() {
        List<Consumer<Receipt>> changes = List.of(
                receipt -> receipt.id = 7L,
                receipt -> receipt.approval = "A-1",
                receipt -> receipt.at = ZonedDateTime.parse("2026-01-02T03:04:05+01:00[Europe/Paris]"),
                receipt -> receipt.tags = new LinkedHashSet<>(List.of("b", "a")));
        for (Consumer<Receipt> change : changes) {
            String key = UUID.randomUUID().toString();
            Receipt first = new Receipt();
            change.accept(first);
            desk.receipt(key, first);

            assertThat(desk.receipt(key, null))
                    .extracting("id", "approval", "at", "tags")
                    .hasToString(Arrays.asList(first.id, first.approval, first.at, first.tags)
                            .toString());
        }
    }

    @Test
    void aTransientIgnoredFieldStaysOutOfTheStore() {
        Receipt receipt = new Receipt();
        receipt.approval = "A-1";
        receipt.password = "hunter2";
        desk.receipt("secret", receipt);

        assertThat(stored("receipt", "secret")).contains("A-1").doesNotContain("hunter2");
    }

    @Test
    void theValuesInAMapKeepTheirClasses() {
        Map<String, Object> first =
                Map.of("id", 7L, "rate", 0.5, "more", List.of(Map.of(1, UUID.randomUUID()), Instant.EPOCH));
        desk.map("classes", first);

        assertThat(desk.map("classes", null)).isEqualTo(first);
    }

    @Test
    void aSealedInterfaceReplays() {
        for (Outcome<Line> first : List.<Outcome<Line>>of(new Accepted<>(line()), new Declined<>(Reason.FUNDS))) {
            desk.outcome(first.toString(), first);

            assertThat(desk.outcome(first.toString(), null)).isEqualTo(first);
        }
    }

    @Test
    void aPageReplaysWithItsPlaceAndItsSort() {
        List<Outcome<Line>> content = List.of(new Accepted<>(line()));
        Sort sort = Sort.by(Sort.Order.desc("price").nullsLast());
        for (var first : List.of(new PageImpl<>(content, PageRequest.of(2, 1, sort), 9), new PageImpl<>(content))) {
            desk.page(first.toString(), first);

            assertThat(desk.page(first.toString(), null)).isEqualTo(first);
        }
    }

    @Test
    void bothReplayInsideOtherTypes() {
        Report first = new Report(
                new PageImpl<>(List.of(line()), PageRequest.of(0, 1), 3),
                Map.of("a", new Accepted<>(line())),
                new int[] {1});
        desk.reports("nested", first).join();

        assertThat(desk.reports("nested", null).join().getBody())
                .singleElement()
                .usingRecursiveComparison()
                .isEqualTo(first);
    }

    @Test
    void classesThatNoMapperReadsReplay() {
        desk.money("k", new Money(4, 50));
        desk.protobuf("k", StringValue.of("tea"));

        assertThat(desk.money("k", null).cents).isEqualTo(450);
        assertThat(desk.protobuf("k", null)).isEqualTo(StringValue.of("tea"));
    }

    @Test
    void aFunctionThatTheConstructorSetsIsNoObstacle() {
        desk.ranking("k", new Ranking());

        assertThat(desk.ranking("k", null).best).isEqualTo("tea");
    }

    @Test
    void whatCannotComeBackIsLoggedAtTheFirstCallAndIsGoneForARetry(CapturedOutput log) {
        Receipt first = new Receipt();
        first.extra = line();

        assertThat(desk.receipt("gone", first)).isSameAs(first);
        assertThat(log)
                .contains("Desk.receipt()", "410", "$Line where only java.lang.Object")
                .doesNotContain("oolong");
        assertThatThrownBy(() -> desk.receipt("gone", null)).isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void aClassThatTheStoreNamesMustBeASubtype() {
        desk.payment("forged", new CardPayment());
        desk.map("forged", Map.of("id", 7L));
        String gadget = "[\"object\",{},\"" + getClass().getName() + "$Gadget\"]";

        overwrite("payment", "forged", gadget);
        overwrite("map", "forged", "[\"map\",[\"id\"," + gadget + "]]");

        assertThatThrownBy(() -> desk.payment("forged", null)).isInstanceOf(ResultUnavailableException.class);
        assertThatThrownBy(() -> desk.map("forged", null)).isInstanceOf(ResultUnavailableException.class);
        assertThat(gadgetLoaded).isFalse();
    }

    @Test
    void aFieldMayBeAddedOrRemovedBeforeTheReplayButARenamedOneIsNotLostSilently() {
        desk.payment("release", new CardPayment());

        overwrite("payment", "release", "[\"object\",{\"last4\":\"1\"},\".SameAnswerTest$CardPayment\"]");
        assertThat(desk.payment("release", null).cents).isEqualTo(450);
        overwrite("payment", "release", "[\"object\",{\"cents\":[\"java.lang.Integer\",\"1\"],\"old\":\"a\"},\"\"]");
        assertThat(desk.payment("release", null).cents).isOne();
        overwrite("payment", "release", "[\"object\",{\"amount\":[\"java.lang.Integer\",\"1\"]},\"\"]");
        assertThatThrownBy(() -> desk.payment("release", null)).isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void anEntityWithAnUnloadedAssociationReplaysInTheMappersForm() {
        Customer first = desk.visit("lazy", false);

        assertThat(desk.visit("lazy", false))
                .usingRecursiveComparison()
                .ignoringFields("invoices")
                .isEqualTo(first);
        assertThat(first.updatedAt).isNotNull();
        assertThat(stored("visit", "lazy")).startsWith("{");
    }

    @Test
    void anEntityReplaysWithItsLoadedAssociationsAndTheirCycles() {
        desk.visit("loaded", true);

        Customer replay = desk.visit("loaded", true);
        assertThat(replay.invoices).hasSize(2).allMatch(invoice -> invoice.customer == replay);
    }

    @Test
    void anAssociationThatShouldShowAndCannotBeLoadedIsNotReplayedAsNull() {
        desk.invoice("detached", load(entities -> entities.find(Invoice.class, "i3")));

        assertThatThrownBy(() -> desk.invoice("detached", null)).isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void anEntityIsTheSameArgumentHoweverMuchOfItIsLoaded() {
        Invoice lazy = load(entities -> entities.find(Invoice.class, "i3"));
        Invoice loaded = load(entities -> {
            assertThat(entities.find(Customer.class, "bob").invoices).hasSize(1);
            return entities.find(Invoice.class, "i3");
        });
        UUID first = desk.send("customer", loaded.customer);

        assertThat(desk.send("invoice", lazy)).isEqualTo(desk.send("invoice", loaded));
        UUID byProxy = load(entities -> desk.send("customer", entities.getReference(Customer.class, "bob")));
        assertThat(byProxy).isEqualTo(first);
        lazy.customer = load(entities -> entities.getReference(Customer.class, "ann"));
        assertThatThrownBy(() -> desk.send("invoice", lazy)).isInstanceOf(PayloadMismatchException.class);
    }

    @Test
    void theCollectionThatAnEntityOwnsCountsWhetherOrNotItWasLoaded() {
        Function<EntityManager, UUID> send = entities -> desk.send("notes", entities.find(Invoice.class, "i1"));
        UUID first = load(send);

        UUID loaded = load(entities -> {
            assertThat(entities.find(Invoice.class, "i1").notes).isEmpty();
            return send.apply(entities);
        });
        assertThat(loaded).isEqualTo(first);
        app.bean(JdbcTemplate.class).update("INSERT INTO invoice_notes (invoice_id, notes) VALUES ('i1', 'urgent')");
        assertThatThrownBy(() -> load(send)).isInstanceOf(PayloadMismatchException.class);
    }

    @Test
    void whatAControllerNeverSendsIsNeitherStoredNorMissed(CapturedOutput log) throws Exception {
        assertThat(app.post("/receipt", "ann", "k", "").statusCode()).isEqualTo(200);

        assertThat(app.bean(JdbcTemplate.class).queryForList("SELECT result FROM onceguard_records", byte[].class))
                .noneMatch(result -> new String(result, UTF_8).contains("never sent"));
        assertThat(log).doesNotContain("Api.receipt()");
    }

    private static Line line() {
        return new Line("oolong", new BigDecimal("4.50"));
    }

    private static <T> T load(Function<EntityManager, T> query) {
        return app.bean(TransactionTemplate.class).execute(status -> query.apply(desk.entities()));
    }

    private static byte[] id(String method, String key) {
        return HexFormat.of()
                .parseHex(app.bean(IdempotencyGuard.class)
                        .find(IdempotencyScope.of("shared", "Desk." + method), IdempotencyKey.of(key))
                        .orElseThrow()
                        .id());
    }

    /** Without the guard's tag. */
    private static String stored(String method, String key) {
        byte[] result = app.bean(JdbcTemplate.class)
                .queryForObject(
                        "SELECT result FROM onceguard_records WHERE id = ?", byte[].class, (Object) id(method, key));
        return new String(result, UTF_8).substring(1);
    }

    private static void overwrite(String method, String key, String form) {
        byte[] result = ("\1" + BY_FIELDS + form).getBytes(UTF_8);
        app.bean(JdbcTemplate.class)
                .update("UPDATE onceguard_records SET result = ? WHERE id = ?", result, id(method, key));
    }
}
