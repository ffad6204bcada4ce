package dev.onceguard.servlet;

import static dev.onceguard.servlet.Dispatching.CREATED;
import static dev.onceguard.servlet.Request.field;
import static dev.onceguard.servlet.Request.file;
import static dev.onceguard.servlet.Request.form;
import static dev.onceguard.servlet.Request.post;
import static dev.onceguard.servlet.Request.upload;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.PayloadFingerprint;
import jakarta.servlet.Filter;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class FingerprintTest extends FilterFixture {
    private static final Filter READS_A_PARAMETER = (request, response, chain) -> {
        request.getParameter("_csrf");
        chain.doFilter(request, response);
    };

    @Test
    void theMethodThePathTheQueryAndTheBodyAllCountButTheFramingDoesNot() throws Exception {
        Site site = serve(CREATED);
        assertRan(site.send(post()));
        assertMismatch(site.send(post().by("PATCH")));
        assertMismatch(site.send(post().to("/refunds")));
        assertMismatch(site.send(post().to("/orders?express")));
        assertMismatch(site.send(post().text("amount=99")));
        assertMismatch(site.send(post().text("amount=99").chunked()));
        assertReplayed(site.send(post().chunked().with("User-Agent", "another")));
        assertThat(site.runs()).isOne();
    }

    @Test
    void formsAreComparedByTheirFields() throws Exception {
        Site site = serve(CREATED);
        assertRan(site.send(form("a=x+y&b=1&b=2")));
        assertReplayed(site.send(form("b=1&a=x%20y&b=2")));
        assertMismatch(site.send(form("a=x+y&b=2&b=1")));
        assertMismatch(site.send(form("a=x%2By&b=1&b=2")));
        assertMismatch(site.send(form("a=x+y&b=1%26b%3D2")));
        assertMismatch(site.send(form("a=x+y&b=1&b=2").to("/orders?c")));
    }

    @Test
    void formsThatDoNotDecodeAreStillToldApart() throws Exception {
        Site site = serve(CREATED);
        assertRan(site.send(form("a=10%")));
        assertMismatch(site.send(form("a=99%")));
        assertRan(site.send(form("a=%FE").with("Idempotency-Key", "k2")));
        assertMismatch(site.send(form("a=%FF").with("Idempotency-Key", "k2")));
    }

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
    void aPartsOtherHeadersCount() throws Exception {
        Site site = serve(CREATED);
        for (String path : List.of("/uploads", "/orders")) {
            Function<String, Request> with = header ->
                    upload("one", header + "\r\n" + field("a", "1")).to(path).with("Idempotency-Key", path);
            assertRan(site.send(with.apply("Content-ID: <1>")));
            assertReplayed(site.send(with.apply("content-id:<1>")));
            assertMismatch(site.send(with.apply("Content-ID: <2>")));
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
    void uploadsAreComparedByTheirPartsAndNotTheirBoundary() throws Exception {
        Site site = serve(CREATED);
        assertRan(site.send(upload("one", field("a", "1"), file("f", "a.csv", "1,2"))));
        assertReplayed(site.send(upload("two", field("a", "1"), file("f", "a.csv", "1,2"))));
        assertMismatch(site.send(upload("one", field("a", "1"), file("f", "a.csv", "1,3"))));
        assertMismatch(site.send(upload("one", field("a", "1"), file("f", "b.csv", "1,2"))));
        assertMismatch(site.send(upload("one", field("a", "1"), file("g", "a.csv", "1,2"))));
        assertMismatch(site.send(upload("one", field("a", "2"), file("f", "a.csv", "1,2"))));
    }

    @Test
    void soAreUploadsToAServletThatParsesThemItself() throws Exception {
        Site site = serve(CREATED);
        assertRan(site.send(upload("one", file("f", "a.csv", "1,2")).to("/orders")));
        assertReplayed(site.send(upload("other", file("f", "a.csv", "1,2")).to("/orders")));
        assertMismatch(site.send(upload("one", file("f", "a.csv", "1,3")).to("/orders")));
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

    @Test
    void aBodyFingerprintReplacesOnlyThePartOfTheBody() throws Exception {
        Site site = serve(
                filter().bodyFingerprint(body -> PayloadFingerprint.of(new String(body, UTF_8).strip())), CREATED);
        assertRan(site.send(post().text("10")));
        assertReplayed(site.send(post().text(" 10 ")));
        assertMismatch(site.send(post().text("99")));
        assertMismatch(site.send(post().text("10").to("/refunds")));
        assertMismatch(site.send(post().text("10").by("PATCH")));
    }
}
