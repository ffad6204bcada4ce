package dev.onceguard.httpcontract;

import static dev.onceguard.httpcontract.Application.CREATED;
import static dev.onceguard.httpcontract.Application.text;
import static dev.onceguard.httpcontract.HttpFixture.LARGE;
import static dev.onceguard.httpcontract.HttpFixture.assertProblem;
import static dev.onceguard.httpcontract.HttpFixture.assertRan;
import static dev.onceguard.httpcontract.HttpFixture.assertReplayed;
import static dev.onceguard.httpcontract.Request.file;
import static dev.onceguard.httpcontract.Request.form;
import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.httpcontract.Request.upload;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** Bodies and answers that are too large. */
interface LimitRules extends Serving {

    @Test
    default void aLengthOverTenMebibytesIsRefusedBeforeTheBodyIsSent() throws Exception {
        Endpoint site = serve(CREATED);
        try (Connection connection = site.openWithoutBody(post().bytes("x".repeat((10 << 20) + 1)))) {
            assertProblem(connection.write("x").answer(), 413, "body-too-large");
        }
        assertRan(site.send(post().bytes("x".repeat(10 << 20))));
    }

    @Test
    default void chunksAreRefusedAsSoonAsTheyPassTheLimit() throws Exception {
        Endpoint site = serve(options -> options.maxRequestBytes = 100L, CREATED);
        try (Connection connection = site.openWithoutBody(post().chunked())) {
            assertProblem(connection.write(Request.chunk("x".repeat(101))).answer(), 413, "body-too-large");
        }
        assertRan(site.send(post().text("x".repeat(100)).chunked()));
    }

    @Test
    default void formsAndUploadsHaveTheSameLimit() throws Exception {
        Endpoint site = serve(options -> options.maxRequestBytes = 200L, CREATED);
        Request upload = upload("one", file("f", "a.csv", "x".repeat(201)));
        for (Request request : List.of(form("a=" + "x".repeat(199)), upload, upload.to("/orders"))) {
            assertProblem(site.send(request), 413, "body-too-large");
            assertProblem(site.send(request.chunked()), 413, "body-too-large");
        }
        assertThat(site.runs()).isZero();
    }

    @Test
    default void aRequestThatIsNotGuardedHasNoLimit() throws Exception {
        Endpoint site = serve(
                options -> {
                    options.maxRequestBytes = 1L;
                    options.keyRequired = false;
                },
                CREATED);
        assertRan(site.send(post().without("Idempotency-Key")));
    }

    @Test
    default void aRaisedResultLimitHolds() throws Exception {
        guard().maxResultBytes(2 << 20);
        Endpoint site = serve(call -> text(200, LARGE.repeat(15)));
        assertRan(site.send(post()));
        assertReplayed(site.send(post()));
    }

    @Test
    default void anAnswerOverTheLimitReachesItsClientWholeAndItsRetriesAreGone() throws Exception {
        guard().maxResultBytes(1000);
        Endpoint site = serve(call -> text(200, LARGE));
        assertThat(site.send(post()).body()).isEqualTo(LARGE);
        assertProblem(site.send(post()), 410, "result-unavailable");
        assertThat(site.runs()).isOne();
    }
}
