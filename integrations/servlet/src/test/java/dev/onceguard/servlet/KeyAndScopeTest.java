package dev.onceguard.servlet;

import static dev.onceguard.servlet.Dispatching.CREATED;
import static dev.onceguard.servlet.Request.form;
import static dev.onceguard.servlet.Request.post;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyScope;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class KeyAndScopeTest extends FilterFixture {
    private static final String KEY = "Idempotency-Key";

    @Test
    void postAndPatchAreGuardedAndOtherMethodsPass() throws Exception {
        Site site = serve(CREATED);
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
    void theGuardedMethodsCanBeReplaced() throws Exception {
        Site site = serve(filter().methods("DELETE"), CREATED);
        assertRan(site.send(post().by("DELETE")));
        assertReplayed(site.send(post().by("DELETE")));
        assertRan(site.send(post().without(KEY)));
    }

    @Test
    void aRequestWithoutAKeyIsRefused() throws Exception {
        Site site = serve(CREATED);
        assertProblem(site.send(post().without(KEY)), 400, "missing-key");
        assertThat(site.runs()).isZero();
    }

    @Test
    void whereTheKeyIsOptionalItsAbsenceNeverBecomesAKey() throws Exception {
        Site site = serve(filter().keyRequired(false), CREATED);
        assertRan(site.send(post().without(KEY)));
        assertRan(site.send(post().without(KEY).without("Caller")));
        assertThat(store.lastClaim).isNull();
        assertRan(site.send(post()));
        assertReplayed(site.send(post()));
    }

    @Test
    void aMalformedKeyIsRefusedEvenWhereTheKeyIsOptional() throws Exception {
        Site site = serve(filter().keyRequired(false), CREATED);
        for (String key : List.of("", "\"\"", "\"open", "k".repeat(256))) {
            assertProblem(site.send(post().with(KEY, key)), 400, "invalid-key");
        }
        assertThat(site.runs()).isZero();
    }

    @Test
    void twoDifferentKeysAreRefusedButOneKeyMayComeTwiceQuotedOrBare() throws Exception {
        Site site = serve(CREATED);
        assertProblem(site.send(post().plus(KEY, "k2")), 400, "invalid-key");
        assertRan(site.send(post().plus(KEY, "\"k1\"")));
        assertReplayed(site.send(post()));
        assertRan(site.send(post().with(KEY, "K1")));
    }

    @Test
    void aKeyFunctionMayReadAFormsToken() throws Exception {
        Site site = serve(filter().key(r -> r.getParameter("token")), Reading.echo(r -> r.getParameter("amount")));
        assertThat(site.send(form("token=t1&amount=10").without(KEY)).text()).isEqualTo("10");
        assertReplayed(site.send(form("token=t1&amount=10")));
        assertMismatch(site.send(form("token=t1&amount=99")));
        assertRan(site.send(form("token=t2&amount=10")));
        assertProblem(site.send(form("amount=10")), 400, "missing-key");
        assertProblem(site.send(form("token=+")), 400, "invalid-key");
    }

    @Test
    void aKeyFunctionMayReadTheBodyAndTheHandlerStillGetsAllOfIt() throws Exception {
        var byFirstLine = filter().keyRequired(false).key(request -> {
            try {
                return request.getReader().readLine().transform(line -> line.startsWith("e") ? line : null);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        Site site = serve(byFirstLine, Reading.echo(Reading::stream));
        assertThat(site.send(post().text("e7\npaid")).text()).isEqualTo("e7\npaid");
        assertReplayed(site.send(post().text("e7\npaid")));
        assertThat(site.send(post().text("no id\npaid")).text()).isEqualTo("no id\npaid");
    }

    @Test
    void callersWithOneKeySeeOnlyTheirOwnAnswers() throws Exception {
        Site site = serve(Reading.echo(request -> request.getHeader("Caller")));
        for (String caller : List.of("ann", "bob", "ann", "bob")) {
            assertThat(site.send(post().with("Caller", caller)).text()).isEqualTo(caller);
        }
        assertThat(site.runs()).isEqualTo(2);
    }

    @Test
    void aRequestWithNoCallerIsRefusedHoweverTheScopeFunctionSaysSo() throws Exception {
        assertProblem(serve(CREATED).send(post().without("Caller")), 400, "missing-caller");
        assertProblem(serve(CREATED).send(post().with("Caller", "")), 400, "missing-caller");
        assertProblem(serve(filter().scope(request -> null), CREATED).send(post()), 400, "missing-caller");
        var byPrincipal = filter().scope(request ->
                IdempotencyScope.of(request.getUserPrincipal().getName()));
        assertProblem(serve(byPrincipal, CREATED).send(post()), 400, "missing-caller");
        assertThat(store.lastClaim).isNull();
    }

    @Test
    void aFilterWithoutAScopeIsRefusedAtStartUp() {
        assertThatThrownBy(IdempotencyFilter.builder(guard.build())::build).hasMessageContaining("scope");
    }

    @Test
    void textFromTheClientStaysOutOfProblems() throws Exception {
        Answer answer = serve(CREATED).send(post().with(KEY, "\"<script>\\u\",\"x\":1"));
        assertProblem(answer, 400, "invalid-key");
        assertThat(answer.text()).doesNotContain("script", "\"x\"");
    }
}
