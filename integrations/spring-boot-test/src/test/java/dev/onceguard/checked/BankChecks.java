package dev.onceguard.checked;

import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;

import dev.onceguard.testkit.CrashCheck;
import java.util.List;
import java.util.Set;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.test.autoconfigure.web.servlet.AutoConfigureMockMvc;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.security.test.context.support.WithMockUser;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.request.MockHttpServletRequestBuilder;

@SpringBootTest(
        classes = Bank.class,
        properties = {
            "spring.jpa.hibernate.ddl-auto=update",
            "spring.jpa.open-in-view=true",
            "spring.sql.init.mode=never"
        })
@AutoConfigureMockMvc
@WithMockUser("alice")
abstract class BankChecks {

    @Autowired
    MockMvc mockMvc;

    @Autowired
    JdbcTemplate jdbc;

    @Autowired
    Office office;

    @Autowired
    Mailer mailer;

    @Autowired
    @Qualifier("charges")
    Set<String> charges;

    static MockHttpServletRequestBuilder request(String path) {
        return post(path).header("Idempotency-Key", "key-1");
    }

    CrashCheck.Report check(String path) {
        return check(node -> mockMvc.perform(request(path)));
    }

    CrashCheck.Report deliver(Runnable listener) {
        return check(node -> {
            listener.run();
            return null;
        });
    }

    CrashCheck.Report check(CrashCheck.Call call) {
        return CrashCheck.builder()
                .setUp(() -> {
                    jdbc.execute("CREATE TABLE IF NOT EXISTS entries (holder VARCHAR(20))");
                    jdbc.update("DELETE FROM entries");
                    jdbc.update("DELETE FROM ticket");
                    charges.clear();
                    mailer.sent = 0;
                })
                .call(call)
                .observe(() -> List.of(
                        jdbc.queryForList(
                                "SELECT holder FROM entries UNION ALL SELECT holder FROM ticket", String.class),
                        charges.size(),
                        mailer.sent))
                .build()
                .run();
    }

    static void passes(CrashCheck.Report report, String... points) {
        assertThat(report.toString()).startsWith("All ").contains(points);
    }

    static void fails(CrashCheck.Report report, String file, String... words) {
        assertThat(report.toString())
                .contains("schedules fail")
                .contains(words)
                .containsPattern("\\(" + file + ":\\d+\\)");
    }
}
