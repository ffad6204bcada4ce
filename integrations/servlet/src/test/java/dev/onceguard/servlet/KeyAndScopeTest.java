package dev.onceguard.servlet;

import static dev.onceguard.httpcontract.Request.form;
import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.servlet.Dispatching.CREATED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyScope;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.junit.jupiter.api.Test;

class KeyAndScopeTest extends FilterFixture {
    private static final String KEY = "Idempotency-Key";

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
    void aRequestWithNoCallerIsRefusedHoweverTheScopeFunctionSaysSo() throws Exception {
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
}
