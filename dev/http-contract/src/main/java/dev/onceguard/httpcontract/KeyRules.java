package dev.onceguard.httpcontract;

import static dev.onceguard.httpcontract.Application.CREATED;
import static dev.onceguard.httpcontract.Application.text;
import static dev.onceguard.httpcontract.HttpFixture.assertProblem;
import static dev.onceguard.httpcontract.HttpFixture.assertRan;
import static dev.onceguard.httpcontract.HttpFixture.assertReplayed;
import static dev.onceguard.httpcontract.Request.post;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** Which requests are guarded, and whose key is which. */
interface KeyRules extends Serving {

    String KEY = "Idempotency-Key";

    @Test
    default void postAndPatchAreGuardedAndOtherMethodsPass() throws Exception {
        Endpoint site = serve(CREATED);
        for (String method : List.of("POST", "PATCH", "GET", "PUT", "DELETE")) {
            Request request = post().by(method).with(KEY, method);
            assertRan(site.send(request));
            assertThat(site.send(request).replayed())
                    .as(method)
                    .isEqualTo(List.of("POST", "PATCH").contains(method));
        }
        assertRan(site.send(post().by("GET").without(KEY).without("Caller")));
    }

    @Test
    default void theGuardedMethodsCanBeReplaced() throws Exception {
        Endpoint site = serve(options -> options.method = "DELETE", CREATED);
        assertRan(site.send(post().by("DELETE")));
        assertReplayed(site.send(post().by("DELETE")));
        assertRan(site.send(post().without(KEY)));
    }

    @Test
    default void aRequestWithoutAKeyIsRefused() throws Exception {
        Endpoint site = serve(CREATED);
        assertProblem(site.send(post().without(KEY)), 400, "missing-key");
        assertThat(site.runs()).isZero();
    }

    @Test
    default void whereTheKeyIsOptionalItsAbsenceNeverBecomesAKey() throws Exception {
        Endpoint site = serve(options -> options.keyRequired = false, CREATED);
        assertRan(site.send(post().without(KEY)));
        assertRan(site.send(post().without(KEY).without("Caller")));
        assertThat(store().lastClaim).isNull();
        assertRan(site.send(post()));
        assertReplayed(site.send(post()));
    }

    @Test
    default void aMalformedKeyIsRefusedEvenWhereTheKeyIsOptional() throws Exception {
        Endpoint site = serve(options -> options.keyRequired = false, CREATED);
        for (String key : List.of("", "\"\"", "\"open", "k".repeat(256))) {
            assertProblem(site.send(post().with(KEY, key)), 400, "invalid-key");
        }
        assertThat(site.runs()).isZero();
    }

    @Test
    default void twoDifferentKeysAreRefusedButOneKeyMayComeTwiceQuotedOrBare() throws Exception {
        Endpoint site = serve(CREATED);
        assertProblem(site.send(post().plus(KEY, "k2")), 400, "invalid-key");
        assertRan(site.send(post().plus(KEY, "\"k1\"")));
        assertReplayed(site.send(post()));
        assertRan(site.send(post().with(KEY, "K1")));
    }

    @Test
    default void callersWithOneKeySeeOnlyTheirOwnAnswers() throws Exception {
        Endpoint site = serve(call -> text(200, call.header("Caller")));
        for (String caller : List.of("ann", "bob", "ann", "bob")) {
            assertThat(site.send(post().with("Caller", caller)).text()).isEqualTo(caller);
        }
        assertThat(site.runs()).isEqualTo(2);
    }

    @Test
    default void textFromTheClientStaysOutOfProblems() throws Exception {
        Answer answer = serve(CREATED).send(post().with(KEY, "\"<script>\\u\",\"x\":1"));
        assertProblem(answer, 400, "invalid-key");
        assertThat(answer.text()).doesNotContain("script", "\"x\"");
    }

    @Test
    default void aRequestWithNoCallerIsRefused() throws Exception {
        assertProblem(serve(CREATED).send(post().without("Caller")), 400, "missing-caller");
        assertProblem(serve(CREATED).send(post().with("Caller", "")), 400, "missing-caller");
        assertThat(store().lastClaim).isNull();
    }
}
