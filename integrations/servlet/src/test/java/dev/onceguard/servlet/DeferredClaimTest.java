package dev.onceguard.servlet;

import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.servlet.Dispatching.CREATED;
import static dev.onceguard.servlet.Dispatching.all;
import static dev.onceguard.servlet.Writing.handler;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.httpcontract.Answer;
import jakarta.servlet.Filter;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The servlet plays a framework, which sets a header and makes its checks before it claims. */
class DeferredClaimTest extends FilterFixture {

    @Test
    void aReplayIsSentOnlyIfTheFrameworkAllowsIt() throws Exception {
        Site site = framework(filter(), all(handler(r -> r.addHeader("Link", "<b>")), CREATED));
        Answer first = site.send(post());

        Answer denied = site.send(post().plus("Denied", "yes"));
        Answer replay = site.send(post());

        assertThat(List.of(denied.status(), denied.text())).containsExactly(403, "");
        assertReplayed(replay);
        assertThat(List.of(first, replay)).allSatisfy(answer -> {
            assertThat(answer.header("Link")).isEqualTo("<a>, <b>");
            assertThat(answer.text()).isEqualTo(Writing.TEXT);
        });
    }

    @Test
    void aRequestThatNeverBeginsItsWorkLeavesItsKeyUnused() throws Exception {
        Site site = framework(filter(), CREATED);
        assertThat(site.send(post().text("invalid")).status()).isEqualTo(400);
        store.advance(Duration.ofMillis(2));

        assertRan(site.send(post()));
    }

    @Test
    void aRefusalReachesTheFrameworkAsAnExceptionThatKeepsItsProblem() throws Exception {
        Site site = framework(filter(), CREATED);
        site.send(post());

        assertMismatch(site.send(post().text("other")));
        assertProblem(site.send(post().without("Idempotency-Key")), 400, "missing-key");
        assertProblem(site.send(post().without("Caller")), 400, "missing-caller");
        assertProblem(site.send(post().plus("Idempotency-Key", "k2")), 400, "invalid-key");
    }

    @Test
    void anAsynchronousAnswerIsRecorded() throws Exception {
        Site site = framework(filter(), Dispatching.later(CREATED));
        site.send(post());

        Answer replay = site.send(post());

        assertReplayed(replay);
        assertThat(replay.text()).isEqualTo(Writing.TEXT);
    }

    @Test
    void withoutAScopeTheBodyIsLeftToTheFramework() throws Exception {
        Filter filter =
                IdempotencyFilter.builder(guard.build()).maxRequestBytes(1).buildDeferred();
        Site site = new Site(container, (request, response) -> {
                    DeferredClaim claim = DeferredClaim.of(request).orElseThrow();
                    IdempotencyKey key = IdempotencyKey.of(request.getReader().readLine());
                    if (claim.claim(IdempotencyScope.of("ann"), key, PayloadFingerprint.none())) {
                        claim.workBegins();
                        Dispatching.later(CREATED).handle(request, response);
                    } else {
                        claim.allowReplay();
                    }
                })
                .guardedBy(filter, Mapping.REQUEST_AND_ASYNC);

        assertRan(site.send(post()));
        assertThat(site.send(post()).text()).isEqualTo(Writing.TEXT);
    }

    private Site framework(IdempotencyFilter.Builder filter, Handler method) throws Exception {
        Handler framework = (request, response) -> {
            response.addHeader("Link", "<a>");
            DeferredClaim claim = DeferredClaim.of(request).orElseThrow();
            try {
                boolean runs = claim.claim();
                if (request.getHeader("Denied") != null) {
                    response.setStatus(403);
                } else if (!runs) {
                    claim.allowReplay();
                } else if (request.getReader().readLine().equals("invalid")) {
                    response.setStatus(400);
                } else {
                    claim.workBegins();
                    method.handle(request, response);
                }
            } catch (IdempotencyException e) {
                IdempotencyFilter.sendProblem(e, response);
            }
        };
        return new Site(container, framework).guardedBy(filter.buildDeferred(), Mapping.REQUEST_AND_ASYNC);
    }
}
