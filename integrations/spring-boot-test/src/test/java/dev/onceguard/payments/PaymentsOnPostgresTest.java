package dev.onceguard.payments;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.verifyNoInteractions;
import static org.mockito.Mockito.when;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;

import dev.onceguard.payments.Application.Fraud;
import dev.onceguard.payments.Application.Gateway;
import dev.onceguard.payments.Application.Mailer;
import dev.onceguard.payments.Application.Texts;
import dev.onceguard.payments.Application.Till;
import dev.onceguard.spring.test.EnableCrashCheck;
import dev.onceguard.testkit.CrashCheck;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.util.List;
import java.util.function.IntSupplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.autoconfigure.web.servlet.AutoConfigureMockMvc;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.security.test.context.support.WithMockUser;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.web.servlet.MockMvc;

@SpringBootTest(
        classes = Application.class,
        properties = {"spring.jpa.hibernate.ddl-auto=update", "onceguard.jdbc.initialize-schema=always"})
@AutoConfigureMockMvc
@DirtiesContext
@EnableCrashCheck(serviceTypes = {Gateway.class, Mailer.class, Texts.class, Fraud.class})
class PaymentsOnPostgresTest {

    private static TestDatabase database;

    @Autowired
    Till till;

    @Autowired
    Gateway gateway;

    @Autowired
    Texts texts;

    @Autowired
    Payments payments;

    @Autowired
    MockMvc mockMvc;

    @MockitoBean
    Fraud fraud;

    @BeforeAll
    static void createDatabase() {
        database = Database.POSTGRES.create();
    }

    @DynamicPropertySource
    static void useIt(DynamicPropertyRegistry properties) {
        properties.add("spring.datasource.url", () -> database.url());
    }

    @AfterAll
    static void dropDatabase() {
        if (database != null) {
            database.close();
        }
    }

    @BeforeEach
    void theMockHasBeenReset() {
        verifyNoInteractions(fraud);
    }

    private String check(CrashCheck.Call call) {
        return check(
                call, () -> gateway.charges().clear(), () -> gateway.charges().size());
    }

    private String check(CrashCheck.Call call, Runnable reset, IntSupplier effects) {
        return CrashCheck.builder()
                .setUp(() -> {
                    payments.deleteAllInBatch();
                    reset.run();
                })
                .call(call)
                .observe(() -> List.of(payments.count(), effects.getAsInt()))
                .build()
                .run()
                .toString();
    }

    @Test
    void recoveryPointsAroundARetriedClientPass() {
        when(fraud.allows(any())).thenReturn(true);
        assertThat(check(node -> till.pay("key-1")))
                .startsWith("All ")
                .contains("Fraud.allows", "Gateway.charge", "INSERT INTO payment");
    }

    @Test
    void aGuardThatIsUsedByHandInATemplatePasses() {
        assertThat(check(node -> till.byHand("key-1"))).startsWith("All ").contains("INSERT INTO payment");
    }

    @Test
    void aTemplateInsideTheMethodIsCaught() {
        assertThat(check(node -> till.inTemplate("key-1"))).contains("schedules fail", "put @Transactional on");
    }

    @Test
    void aChargeAfterTheCommitIsCaught() {
        assertThat(check(node -> till.chargesAfterCommit("key-1"))).contains("schedules fail", "Gateway.charge");
    }

    @Test
    void aWriteInANewTransactionIsCaught() {
        assertThat(check(node -> till.writesApart("key-1"))).contains("schedules fail");
    }

    @Test
    void aRestClientsLostReplyIsItsOwnException() {
        assertThat(check(node -> till.declinesOnTimeout("key-1")))
                .contains("schedules fail", "A lost reply to Gateway.charge");
        assertThat(check(node -> till.retriesUnderNextKey("key-1"))).contains("schedules fail", "other arguments");
    }

    @Test
    void aCacheInMemoryDoesNotOutliveACrash() {
        assertThat(check(node -> till.cachesItsKey("key-1"))).contains("schedules fail", "downstreamKey");
    }

    @Test
    void aFakeThatIsAParameterShowsItsCount(@Autowired Mailer mailer) {
        assertThat(check(node -> till.mails("key-1"), () -> mailer.sent = 0, () -> mailer.sent))
                .contains("schedules fail", "with no fault it is [0, 1]");
    }

    @Test
    void soDoesOneWithAdviceOfItsOwn() {
        assertThat(check(node -> till.texts("key-1"), () -> texts.sent = 0, () -> texts.sent))
                .contains("schedules fail", "with no fault it is [0, 1]");
    }

    @Test
    void aRedirectToTheLoginPageSaysToSignIn() {
        assertThatIllegalStateException()
                .isThrownBy(() -> check(node -> mockMvc.perform(post("/broken"))))
                .withMessageContainingAll("HTTP 302", "@WithMockUser");
    }

    @Test
    @WithMockUser
    void aServerErrorWithNoFaultNamesItsCause() {
        assertThatIllegalStateException()
                .isThrownBy(() -> check(node -> mockMvc.perform(post("/broken").header("Idempotency-Key", "key-1"))))
                .withStackTraceContaining("No rate for this currency");
    }

    @Test
    void nodesDoNotQueueForAnExecutorsOnlyThread() {
        assertThat(check(node -> till.chargesAside("key-1"))).startsWith("All ").contains("Gateway.charge");
    }

    @Nested
    class InANestedClass {

        @Test
        void aJoinedRepositoryPasses() {
            assertThat(check(node -> till.joined("key-1"))).startsWith("All ").contains("INSERT INTO payment");
        }
    }
}
