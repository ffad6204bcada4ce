package dev.onceguard.httpcontract;

import static dev.onceguard.httpcontract.Application.THROWS;
import static dev.onceguard.httpcontract.Application.text;
import static dev.onceguard.httpcontract.HttpFixture.assertMismatch;
import static dev.onceguard.httpcontract.HttpFixture.assertProblem;
import static dev.onceguard.httpcontract.HttpFixture.assertRan;
import static dev.onceguard.httpcontract.HttpFixture.assertReplayed;
import static dev.onceguard.httpcontract.Request.post;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoredResponse;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Which answers and headers are stored, and what the application may do with its reservation. */
interface AnswerRules extends Serving {

    Application STATUS_OF_THE_KEY = call -> text(Integer.parseInt(call.header("Idempotency-Key")), "");

    @Test
    default void answersAreStoredUnlessARetryMayFareBetter() throws Exception {
        Endpoint site = serve(STATUS_OF_THE_KEY);
        assertThat(replayedOf(site, 200, 201, 204, 303, 400, 401, 402, 403, 404, 408, 409, 422, 425, 429, 500, 503))
                .containsExactly(200, 201, 204, 303, 400, 402, 404, 422);
    }

    @Test
    default void storeWhenChoosesTheStatuses() throws Exception {
        Endpoint site = serve(options -> options.storeWhen = status -> status != 400, STATUS_OF_THE_KEY);
        assertThat(replayedOf(site, 200, 400, 409, 500)).containsExactly(200, 409, 500);
    }

    @Test
    default void storeWhenCountsAnExceptionAs500() throws Exception {
        Endpoint site = serve(options -> options.storeWhen = status -> true, THROWS);
        assertThat(site.send(post()).status()).isEqualTo(500);
        Answer retry = site.send(post());
        assertReplayed(retry);
        assertThat(retry.status()).isEqualTo(500);
        assertThat(site.runs()).isOne();
    }

    @Test
    default void aFailedRequestStillOwnsItsKey() throws Exception {
        Endpoint site = serve(THROWS);
        assertThat(site.send(post()).status()).isEqualTo(500);
        assertMismatch(site.send(post().text("amount=99")));
    }

    private static List<Integer> replayedOf(Endpoint site, int... statuses) throws Exception {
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

    @Test
    default void anAnswerThatSaysWhenToComeBackIsNotStoredWhicheverStatusesAre() throws Exception {
        Endpoint site = serve(
                options -> options.storeWhen = status -> status < 500,
                call -> StoredResponse.of(423, Map.of("Retry-After", List.of("5")), new byte[0]));
        site.send(post());

        assertThat(site.send(post()).replayed()).isFalse();
    }

    @Test
    default void theApplicationGetsTheBodyAndAReplayIsItsAnswer() throws Exception {
        Endpoint site = serve(call -> StoredResponse.of(
                201, Map.of("Link", List.of("<a>", "<b>")), call.body().readAllBytes()));
        Answer first = site.send(post().text("Zoë"));
        Answer retry = site.send(post().text("Zoë"));
        assertRan(first);
        assertReplayed(retry);
        assertThat(List.of(first, retry))
                .allSatisfy(answer -> assertThat(List.of(answer.status(), answer.header("Link"), answer.text()))
                        .containsExactly(201, "<a>, <b>", "Zoë"));
    }

    @Test
    default void cookiesAndTheHeadersOfOneRequestAreNotStored() throws Exception {
        Map<String, List<String>> headers =
                new HashMap<>(Map.of("ETag", List.of("\"1\""), "Connection", List.of("x-hop")));
        List<String> omitted = List.of("Set-Cookie", "X-Auth-Token", "X-Request-Id", "traceparent", "X-Node", "X-Hop");
        omitted.forEach(name -> headers.put(name, List.of("a=private")));
        Endpoint site = serve(
                options -> options.omittedHeader = "x-node", call -> StoredResponse.of(200, headers, new byte[0]));

        assertThat(site.send(post()).headers()).containsKeys("Set-Cookie", "X-Request-Id", "X-Node");
        Answer retry = site.send(post());
        assertReplayed(retry);
        assertThat(retry.header("ETag")).isEqualTo("\"1\"");
        assertThat(new String(store().lastResult, ISO_8859_1)).doesNotContain("private");
    }

    @Test
    default void aStreamOfEventsIsNotReplayed() throws Exception {
        Endpoint site = serve(
                call -> StoredResponse.of(200, Map.of("Content-Type", List.of("text/event-stream")), new byte[] {':'}));
        assertRan(site.send(post()));
        assertProblem(site.send(post()), 410, "result-unavailable");
    }

    @Test
    default void aRedirectThatAServletStoredIsReplayedAndAnUnknownMarkIsNot() throws Exception {
        Endpoint site = serve(call -> {
            Map<String, List<String>> mark = Map.of(":" + call.header("Idempotency-Key"), List.of("/orders/7"));
            call.reservation()
                    .orElseThrow()
                    .completeIn(store().joined(), ResultCodec.response(), StoredResponse.of(302, mark, new byte[0]));
            return text(200, "");
        });
        site.send(post().with("Idempotency-Key", "redirect"));
        site.send(post().with("Idempotency-Key", "future"));

        Answer retry = site.send(post().with("Idempotency-Key", "redirect"));
        assertThat(retry.status()).isEqualTo(302);
        assertThat(retry.header("Location")).endsWith("/orders/7");
        assertThat(retry.headers()).doesNotContainKey("");
        assertProblem(site.send(post().with("Idempotency-Key", "future")), 410, "result-unavailable");
    }

    @Test
    default void aLaterAttemptHasTheSameDownstreamKeyAndTheStepsSoFar() throws Exception {
        AtomicInteger charges = new AtomicInteger();
        Endpoint site = serve(call -> {
            Reservation reservation = call.reservation().orElseThrow();
            String charge = reservation.step("charge", ResultCodec.string(), key -> key + charges.incrementAndGet());
            return text(reservation.attempt() == 1 ? 502 : 200, charge);
        });

        assertThat(site.send(post()).text())
                .hasSize(33)
                .isEqualTo(site.send(post()).text());
        assertThat(site.runs()).isEqualTo(2);
    }

    @Test
    default void anUnguardedRequestHasNoReservation() throws Exception {
        Endpoint site =
                serve(call -> text(200, String.valueOf(call.reservation().isPresent())));
        assertThat(site.send(post().by("GET")).text()).isEqualTo("false");
    }

    @Test
    default void anAnswerThatTheHandlerCommitsInItsTransactionIsTheOneReplayed() throws Exception {
        StoredResponse placed = StoredResponse.of(201, Map.of("Location", List.of("/orders/7")), new byte[] {'7'});
        Endpoint site = serve(call -> {
            call.reservation().orElseThrow().completeIn(store().joined(), ResultCodec.response(), placed);
            return text(201, "seven");
        });

        assertThat(site.send(post()).text()).isEqualTo("seven");
        Answer retry = site.send(post());
        assertReplayed(retry);
        assertThat(retry.text() + retry.header("Location")).isEqualTo("7/orders/7");
    }

    @Test
    default void completeInRefusesAResultThatNoRetryCouldRead() throws Exception {
        Endpoint site = serve(call -> {
            try {
                return text(
                        200, call.reservation().orElseThrow().completeIn(store().joined(), ResultCodec.string(), "7"));
            } catch (IllegalArgumentException e) {
                return text(200, e.getMessage());
            }
        });

        assertThat(List.of(site.send(post()).text(), site.send(post()).text()))
                .allSatisfy(text -> assertThat(text).contains("ResultCodec.response()"));
    }
}
