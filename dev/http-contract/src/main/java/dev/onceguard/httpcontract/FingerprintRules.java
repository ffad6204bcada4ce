package dev.onceguard.httpcontract;

import static dev.onceguard.httpcontract.Application.CREATED;
import static dev.onceguard.httpcontract.HttpFixture.assertMismatch;
import static dev.onceguard.httpcontract.HttpFixture.assertRan;
import static dev.onceguard.httpcontract.HttpFixture.assertReplayed;
import static dev.onceguard.httpcontract.Request.field;
import static dev.onceguard.httpcontract.Request.file;
import static dev.onceguard.httpcontract.Request.form;
import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.httpcontract.Request.upload;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.PayloadFingerprint;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Which requests are the same. The golden vectors were worked out apart from the code, and never change. */
interface FingerprintRules extends Serving {

    @Test
    default void theMethodThePathTheQueryAndTheBodyAllCountButTheFramingDoesNot() throws Exception {
        Endpoint site = serve(CREATED);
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
    default void formsAreComparedByTheirFields() throws Exception {
        Endpoint site = serve(CREATED);
        assertRan(site.send(form("a=x+y&b=1&b=2")));
        assertReplayed(site.send(form("b=1&a=x%20y&b=2")));
        assertMismatch(site.send(form("a=x+y&b=2&b=1")));
        assertMismatch(site.send(form("a=x%2By&b=1&b=2")));
        assertMismatch(site.send(form("a=x+y&b=1%26b%3D2")));
        assertMismatch(site.send(form("a=x+y&b=1&b=2").to("/orders?c")));
    }

    @Test
    default void formsThatDoNotDecodeAreStillToldApart() throws Exception {
        Endpoint site = serve(CREATED);
        assertRan(site.send(form("a=10%")));
        assertMismatch(site.send(form("a=99%")));
        assertRan(site.send(form("a=%FE").with("Idempotency-Key", "k2")));
        assertMismatch(site.send(form("a=%FF").with("Idempotency-Key", "k2")));
    }

    @Test
    default void aPartsOtherHeadersCount() throws Exception {
        Endpoint site = serve(CREATED);
        for (String path : List.of("/uploads", "/orders")) {
            Function<String, Request> with = header ->
                    upload("one", header + "\r\n" + field("a", "1")).to(path).with("Idempotency-Key", path);
            assertRan(site.send(with.apply("Content-ID: <1>")));
            assertReplayed(site.send(with.apply("content-id:<1>")));
            assertMismatch(site.send(with.apply("Content-ID: <2>")));
        }
    }

    @Test
    default void uploadsAreComparedByTheirPartsAndNotTheirBoundary() throws Exception {
        Endpoint site = serve(CREATED);
        assertRan(site.send(upload("one", field("a", "1"), file("f", "a.csv", "1,2"))));
        assertReplayed(site.send(upload("two", field("a", "1"), file("f", "a.csv", "1,2"))));
        assertMismatch(site.send(upload("one", field("a", "1"), file("f", "a.csv", "1,3"))));
        assertMismatch(site.send(upload("one", field("a", "1"), file("f", "b.csv", "1,2"))));
        assertMismatch(site.send(upload("one", field("a", "1"), file("g", "a.csv", "1,2"))));
        assertMismatch(site.send(upload("one", field("a", "2"), file("f", "a.csv", "1,2"))));
    }

    @Test
    default void soAreUploadsToARouteThatParsesThemItself() throws Exception {
        Endpoint site = serve(CREATED);
        assertRan(site.send(upload("one", file("f", "a.csv", "1,2")).to("/orders")));
        assertReplayed(site.send(upload("other", file("f", "a.csv", "1,2")).to("/orders")));
        assertMismatch(site.send(upload("one", file("f", "a.csv", "1,3")).to("/orders")));
    }

    @Test
    default void aBodyFingerprintReplacesOnlyThePartOfTheBody() throws Exception {
        Endpoint site = serve(
                options -> options.bodyFingerprint = body -> PayloadFingerprint.of(new String(body, UTF_8).strip()),
                CREATED);
        assertRan(site.send(post().text("10")));
        assertReplayed(site.send(post().text(" 10 ")));
        assertMismatch(site.send(post().text("99")));
        assertMismatch(site.send(post().text("10").to("/refunds")));
        assertMismatch(site.send(post().text("10").by("PATCH")));
    }

    @Test
    default void onlyDeclaredJsonIsComparedAsJson() throws Exception {
        Endpoint site = serve(options -> options.jsonFingerprint = FingerprintRules::json, CREATED);
        for (String type : List.of("application/json", "Application/Merge-Patch+JSON; charset=utf-8")) {
            site.send(post(type, " 1").with("Idempotency-Key", "json" + type.length()));
            assertReplayed(site.send(post(type, "1 ").with("Idempotency-Key", "json" + type.length())));
        }
        for (String type : List.of("text/plain", "application/json-seq", "text/plain; of=a+json")) {
            site.send(post(type, " 1").with("Idempotency-Key", "text" + type.length()));
            assertMismatch(site.send(post(type, "1 ").with("Idempotency-Key", "text" + type.length())));
        }
    }

    @Test
    default void theFingerprintOfAPlainBody() throws Exception {
        assertThat(fingerprintOf(post().to("/orders?q=1")))
                .isEqualTo("9cfa9798ad2a1a401c5241cc15cd9a121304424639da2466af935045abca20b0");
    }

    @Test
    default void theFingerprintOfAForm() throws Exception {
        assertThat(fingerprintOf(Request.form("b=2&a=x+y")))
                .isEqualTo("b7aa7a24b07dcd6cade35de0bfb50c40406927687404b63cc61e796cc13d45d0");
    }

    @Test
    default void theFingerprintOfAnUpload() throws Exception {
        assertThat(fingerprintOf(Request.upload("xyz", file("f", "a.csv", "1,2"), field("a", "1"))))
                .isEqualTo("fd9b423e04cdf892b046176930c28d3013764ab8de918ea777647d2166735f2f");
    }

    private String fingerprintOf(Request request) throws Exception {
        serve(CREATED).send(request);
        return HexFormat.of().formatHex(store().lastClaim.fingerprint());
    }

    /** Like the real one, it gives the plain fingerprint where it changes nothing. */
    private static PayloadFingerprint json(byte[] body) {
        return PayloadFingerprint.of(new String(body, UTF_8).strip().getBytes(UTF_8));
    }
}
