package dev.onceguard.servlet;

import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.servlet.Writing.LARGE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.onceguard.httpcontract.Request;
import java.util.List;
import org.junit.jupiter.api.Test;

class LimitsTest extends FilterFixture {
    @Test
    void aNegativeLimitIsRefusedAtStartUp() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> filter().maxRequestBytes(-1).build())
                .withMessageContaining("-1");
    }

    @Test
    void anAnswerOverTheLimitArrivesWholeThroughTheWriterOrWithALength() throws Exception {
        guard.maxResultBytes(1000);
        int key = 0;
        for (Handler handler : List.of(
                Writing.handler(Writing.text(LARGE)),
                Writing.handler(Writing.length(LARGE.length()), Writing.bytes(LARGE)))) {
            Site site = serve(handler);
            Request request = post().with("Idempotency-Key", "k" + key++);
            assertThat(site.send(request).body()).isEqualTo(LARGE);
            assertProblem(site.send(request), 410, "result-unavailable");
            assertThat(site.runs()).isOne();
        }
    }

    @Test
    void bytesThatWereResetDoNotCountTowardsTheLimit() throws Exception {
        guard.maxResultBytes(1000);
        Site site = serve(Writing.handler(Writing.bytes("x".repeat(2000)), r -> r.resetBuffer(), Writing.bytes("ok")));
        assertRan(site.send(post()));
        assertThat(site.send(post()).text()).isEqualTo("ok");
    }
}
