package dev.onceguard.shop;

import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;

import dev.onceguard.spring.test.EnableCrashCheck;
import dev.onceguard.testkit.CrashCheck;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.autoconfigure.web.servlet.AutoConfigureMockMvc;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Import;
import org.springframework.http.MediaType;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.security.test.context.support.WithMockUser;
import org.springframework.test.web.servlet.MockMvc;

@SpringBootTest
@AutoConfigureMockMvc
@Import(FakeProvider.class)
@EnableCrashCheck(serviceTypes = Provider.class)
class ShopCrashTest {

    @Autowired
    MockMvc mockMvc;

    @Autowired
    JdbcTemplate jdbc;

    @Autowired
    PaymentListener listener;

    @Autowired
    Checkout checkout;

    @Autowired
    FakeProvider provider;

    @TestFactory
    @WithMockUser("alice")
    Stream<DynamicTest> anOrderIsChargedAndSavedOnce() {
        return CrashCheck.builder()
                .setUp(() -> {
                    jdbc.update("DELETE FROM orders");
                    provider.charges.clear();
                })
                .call(node -> mockMvc.perform(post("/orders")
                        .header("Idempotency-Key", "order-1")
                        .contentType(MediaType.APPLICATION_JSON)
                        .content("{\"item\":\"tea\",\"cents\":450}")))
                .observe(() ->
                        List.of(jdbc.queryForList("SELECT customer, item FROM orders"), provider.charges.values()))
                .build()
                .tests();
    }

    @TestFactory
    Stream<DynamicTest> aCheckoutLeavesOneReceiptToSend() {
        return CrashCheck.builder()
                .setUp(() -> {
                    jdbc.update("DELETE FROM orders");
                    jdbc.update("DELETE FROM onceguard_outbox");
                    provider.charges.clear();
                })
                .call(node -> checkout.place("alice", "order-1", "tea", 450))
                .observe(() -> List.of(
                        jdbc.queryForList("SELECT customer, item FROM orders"),
                        jdbc.queryForList("SELECT name FROM onceguard_outbox WHERE name = 'receipt'"),
                        provider.charges.values()))
                .build()
                .tests();
    }

    @TestFactory
    Stream<DynamicTest> aPaymentIsCountedOnce() {
        return CrashCheck.builder()
                .setUp(() -> {
                    jdbc.update("DELETE FROM orders");
                    jdbc.update("INSERT INTO orders VALUES ('order-1', 'alice', 'tea', 450, 'charge-1', 0)");
                })
                .call(node -> {
                    listener.paid("payment-1", "order-1");
                    return "handled";
                })
                .observe(() -> jdbc.queryForList("SELECT payments FROM orders"))
                .build()
                .tests();
    }
}
