package dev.onceguard.servlet;

import static dev.onceguard.httpcontract.Request.field;
import static dev.onceguard.httpcontract.Request.file;
import static dev.onceguard.httpcontract.Request.form;
import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.httpcontract.Request.upload;
import static dev.onceguard.servlet.Dispatching.CREATED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.httpcontract.Request;
import jakarta.servlet.Filter;
import java.util.List;
import org.junit.jupiter.api.Test;

class FingerprintTest extends FilterFixture {
    private static final Filter READS_A_PARAMETER = (request, response, chain) -> {
        request.getParameter("_csrf");
        chain.doFilter(request, response);
    };

    @Test
    void aFormThatAnEarlierFilterParsedStillCounts() throws Exception {
        Site site = serve(CREATED).between(READS_A_PARAMETER, Site.NO_FILTER);
        assertRan(site.send(form("amount=10").chunked()));
        assertReplayed(site.send(form("amount=10")));
        assertMismatch(site.send(form("amount=99")));
    }

    @Test
    void aBodyThatAnEarlierFilterUsedUpNeverRuns() throws Exception {
        Site site = serve(CREATED)
                .between(
                        (request, response, chain) -> {
                            request.getInputStream().readAllBytes();
                            chain.doFilter(request, response);
                        },
                        Site.NO_FILTER);
        Request form = form("amount=10").to("/orders?q=1");
        for (Request request : List.of(
                post(),
                post().chunked(),
                form,
                form.chunked(),
                upload("one", field("a", "1")).to("/orders"))) {
            assertThat(site.send(request).status()).as("%s", request).isEqualTo(500);
        }
        assertThat(site.runs()).isZero();
    }

    @Test
    void aBrokenFormIsRefusedWhereTheContainerWouldRefuseIt() throws Exception {
        Handler reads = (request, response) -> request.getParameter("amount");
        for (String fields : List.of("amount=10&limit=5%&to=bob", "payee=M%FCller")) {
            Request request = form(fields).with("Idempotency-Key", fields);
            assertThat(serve(reads).send(request).status())
                    .isEqualTo(new Site(container, reads).send(request).status())
                    .isEqualTo(container == Container.JETTY ? 400 : 200);
        }
    }

    @Test
    void aBodyWhoseReaderAnEarlierFilterTookStillCounts() throws Exception {
        Site site = serve(CREATED)
                .between(
                        (request, response, chain) -> {
                            request.getReader();
                            chain.doFilter(request, response);
                        },
                        Site.NO_FILTER);
        assertRan(site.send(post()));
        assertMismatch(site.send(post().text("amount=99")));
    }

    @Test
    void anUploadThatTheContainerRefusesIsNotTakenForOneThatItAccepts() throws Exception {
        Site site = serve(Reading.echo(Reading::parts));
        site.send(upload("one", file("f", "a.csv", "1".repeat(Site.LARGEST_PART + 1))));
        assertMismatch(site.send(upload("one", file("f", "a.csv", "1"))));
    }

    @Test
    void aWebhookMayBeKnownByItsKeyAlone() throws Exception {
        Site site = serve(filter().fingerprint(request -> PayloadFingerprint.none()), Reading.echo(Reading::stream));
        assertThat(site.send(post().text("attempt 1")).text()).isEqualTo("attempt 1");
        assertReplayed(site.send(post().text("attempt 2").to("/elsewhere")));
    }
}
