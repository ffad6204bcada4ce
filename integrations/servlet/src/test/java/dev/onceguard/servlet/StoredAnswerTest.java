package dev.onceguard.servlet;

import static dev.onceguard.servlet.Dispatching.CREATED;
import static dev.onceguard.servlet.Dispatching.all;
import static dev.onceguard.servlet.Request.post;
import static dev.onceguard.servlet.Writing.handler;
import static dev.onceguard.servlet.Writing.header;
import static dev.onceguard.servlet.Writing.text;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoredResponse;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class StoredAnswerTest extends FilterFixture {
    private static final Handler STATUS_OF_THE_KEY =
            (request, response) -> response.setStatus(request.getIntHeader("Idempotency-Key"));

    @Test
    void answersAreStoredUnlessARetryMayFareBetter() throws Exception {
        Site site = serve(STATUS_OF_THE_KEY);
        assertThat(replayedOf(site, 200, 201, 204, 303, 400, 401, 402, 403, 404, 408, 409, 422, 425, 429, 500, 503))
                .containsExactly(200, 201, 204, 303, 400, 402, 404, 422);
    }

    @Test
    void storeWhenChoosesTheStatuses() throws Exception {
        Site site = serve(filter().storeWhen(status -> status != 400), STATUS_OF_THE_KEY);
        assertThat(replayedOf(site, 200, 400, 409, 500)).containsExactly(200, 409, 500);
    }

    @Test
    void storeWhenCountsAnExceptionAs500() throws Exception {
        Site site = serve(filter().storeWhen(status -> true), handler(Writing.THROW));
        assertThat(site.send(post()).status()).isEqualTo(500);
        Answer retry = site.send(post());
        assertReplayed(retry);
        assertThat(retry.status()).isEqualTo(500);
        assertThat(site.runs()).isOne();
    }

    @Test
    void aFailedRequestStillOwnsItsKey() throws Exception {
        Site site = serve(handler(Writing.THROW));
        assertThat(site.send(post()).status()).isEqualTo(500);
        assertMismatch(site.send(post().text("amount=99")));
    }

    @Test
    void cookiesAndTheHeadersOfOneRequestAreNotStored() throws Exception {
        Site site = serve(
                filter().omitHeaders("x-node"),
                all(
                        (request, response) -> request.getSession(),
                        handler(
                                r -> r.addCookie(new Cookie("theme", "private")),
                                r -> r.addHeader("set-cookie", "a=private"),
                                header("X-Auth-Token", "private"),
                                header("Payment-Request-Id", "pr_1"),
                                header("X-Request-Id", "private"),
                                header("traceparent", "private"),
                                header("Keep-Alive", "private"),
                                header("X-Node", "private"),
                                header("ETag", "\"1\"")),
                        CREATED));
        assertThat(site.send(post()).headers()).containsKeys("Set-Cookie", "X-Request-Id", "X-Node");
        assertThat(site.send(post()).without("Date", "Server").headers())
                .containsOnlyKeys(
                        "Content-Length",
                        "Content-Type",
                        "ETag",
                        "Idempotent-Replayed",
                        "Location",
                        "Payment-Request-Id");
        assertThat(new String(store.lastResult, ISO_8859_1)).doesNotContain("private", "JSESSIONID");
    }

    @Test
    void anOuterFiltersHeadersAreFreshOnAReplay() throws Exception {
        AtomicInteger left = new AtomicInteger(10);
        Site site = serve(CREATED)
                .between(
                        (request, response, chain) -> {
                            ((HttpServletResponse) response).addIntHeader("Calls-Left", left.decrementAndGet());
                            chain.doFilter(request, response);
                        },
                        Site.NO_FILTER);
        assertThat(site.send(post()).header("Calls-Left")).isEqualTo("9");
        assertThat(site.send(post()).header("Calls-Left")).isEqualTo("8");
    }

    @Test
    void aLaterAttemptHasTheSameDownstreamKeyAndTheStepsSoFar() throws Exception {
        AtomicInteger charges = new AtomicInteger();
        Site site = serve((request, response) -> {
            Reservation reservation = IdempotencyFilter.reservation(request).orElseThrow();
            response.setStatus(reservation.attempt() == 1 ? 502 : 200);
            response.getWriter()
                    .print(reservation.step("charge", ResultCodec.string(), key -> key + charges.incrementAndGet()));
        });
        assertThat(site.send(post()).text())
                .hasSize(33)
                .isEqualTo(site.send(post()).text());
        assertThat(site.runs()).isEqualTo(2);
    }

    @Test
    void anUnguardedRequestHasNoReservation() throws Exception {
        Site site = serve(
                Reading.echo(request -> IdempotencyFilter.reservation(request).isPresent()));
        assertThat(site.send(post().by("GET")).text()).isEqualTo("false");
    }

    @Test
    void anAnswerThatTheHandlerCommitsInItsTransactionIsTheOneReplayed() throws Exception {
        StoredResponse placed = StoredResponse.of(201, Map.of("Location", List.of("/orders/7")), new byte[] {'7'});
        Site site = serve(all(
                (request, response) -> IdempotencyFilter.reservation(request)
                        .orElseThrow()
                        .completeIn(store.joined(), ResultCodec.response(), placed),
                handler(Writing.status(201), text("seven"))));
        assertThat(site.send(post()).text()).isEqualTo("seven");
        Answer retry = site.send(post());
        assertReplayed(retry);
        assertThat(retry.text() + retry.header("Location")).isEqualTo("7/orders/7");
    }

    private static List<Integer> replayedOf(Site site, int... statuses) throws Exception {
        List<Integer> replayed = new ArrayList<>();
        for (int status : statuses) {
            Request request = post().with("Idempotency-Key", Integer.toString(status));
            site.send(request);
            Answer retry = site.send(request);
            assertThat(retry.status()).isEqualTo(status);
            if (retry.replayed()) {
                replayed.add(status);
            }
        }
        assertThat(site.runs()).isEqualTo(2 * statuses.length - replayed.size());
        return replayed;
    }
}
