package dev.onceguard.servlet;

import static dev.onceguard.servlet.Dispatching.CREATED;
import static dev.onceguard.servlet.Request.file;
import static dev.onceguard.servlet.Request.form;
import static dev.onceguard.servlet.Request.post;
import static dev.onceguard.servlet.Request.upload;
import static dev.onceguard.servlet.Writing.LARGE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.List;
import org.junit.jupiter.api.Test;

class LimitsTest extends FilterFixture {
    @Test
    void aLengthOverTenMebibytesIsRefusedBeforeTheBodyIsSent() throws Exception {
        Site site = serve(CREATED);
        try (Connection connection = site.openWithoutBody(post().bytes("x".repeat((10 << 20) + 1)))) {
            assertProblem(connection.write("x").answer(), 413, "body-too-large");
        }
        assertRan(site.send(post().bytes("x".repeat(10 << 20))));
    }

    @Test
    void chunksAreRefusedAsSoonAsTheyPassTheLimit() throws Exception {
        Site site = serve(filter().maxRequestBytes(100), CREATED);
        try (Connection connection = site.openWithoutBody(post().chunked())) {
            assertProblem(connection.write(Request.chunk("x".repeat(101))).answer(), 413, "body-too-large");
        }
        assertRan(site.send(post().text("x".repeat(100)).chunked()));
    }

    @Test
    void formsAndUploadsHaveTheSameLimit() throws Exception {
        Site site = serve(filter().maxRequestBytes(200), CREATED);
        Request upload = upload("one", file("f", "a.csv", "x".repeat(201)));
        for (Request request : List.of(form("a=" + "x".repeat(199)), upload, upload.to("/orders"))) {
            assertProblem(site.send(request), 413, "body-too-large");
            assertProblem(site.send(request.chunked()), 413, "body-too-large");
        }
        assertThat(site.runs()).isZero();
    }

    @Test
    void aRequestThatIsNotGuardedHasNoLimit() throws Exception {
        Site site = serve(filter().maxRequestBytes(1).keyRequired(false), CREATED);
        assertRan(site.send(post().without("Idempotency-Key")));
    }

    @Test
    void aNegativeLimitIsRefusedAtStartUp() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> filter().maxRequestBytes(-1).build())
                .withMessageContaining("-1");
    }

    @Test
    void anAnswerOverTheLimitReachesItsClientWholeAndItsRetriesAreGone() throws Exception {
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
    void aRaisedResultLimitHolds() throws Exception {
        guard.maxResultBytes(2 << 20);
        Site site = serve(Writing.handler(Writing.bytes(LARGE.repeat(15))));
        assertRan(site.send(post()));
        assertReplayed(site.send(post()));
    }

    @Test
    void bytesThatWereResetDoNotCountTowardsTheLimit() throws Exception {
        guard.maxResultBytes(1000);
        Site site = serve(Writing.handler(Writing.bytes("x".repeat(2000)), r -> r.resetBuffer(), Writing.bytes("ok")));
        assertRan(site.send(post()));
        assertThat(site.send(post()).text()).isEqualTo("ok");
    }
}
