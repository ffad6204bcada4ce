package dev.onceguard.servlet;

import static dev.onceguard.servlet.Dispatching.CREATED;
import static dev.onceguard.servlet.Request.post;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.PayloadFingerprint;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The options that compare more than the first release did, and still match its records. */
class ChangedFingerprintTest extends FilterFixture {

    /** Like the real one, it gives the plain fingerprint where it changes nothing. */
    private static PayloadFingerprint json(byte[] body) {
        return PayloadFingerprint.of(new String(body, UTF_8).strip().getBytes(UTF_8));
    }

    @Test
    void onlyDeclaredJsonIsComparedAsJson() throws Exception {
        Site site = serve(filter().jsonFingerprint(ChangedFingerprintTest::json), CREATED);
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
    void anAddedHeaderCountsAlsoByItsAbsence() throws Exception {
        Site site = serve(byAccount(), CREATED);
        assertRan(site.send(post()));
        assertMismatch(site.send(post().plus("Account", "a")));
        assertRan(site.send(post().with("Idempotency-Key", "k2").plus("Account", "a")));
        assertMismatch(site.send(post().with("Idempotency-Key", "k2")));
        assertReplayed(site.send(post().with("Idempotency-Key", "k2").plus("Account", "a")));
    }

    @Test
    void aRecordFromBeforeBothOptionsStillMatches() throws Exception {
        Request request = post().text(" 1").plus("Account", "a");
        assertRan(serve(filter().bodyFingerprint(ChangedFingerprintTest::json), CREATED)
                .send(request));

        Site upgraded = serve(byAccount().jsonFingerprint(ChangedFingerprintTest::json), CREATED);

        assertReplayed(upgraded.send(request));
        assertMismatch(upgraded.send(request.text(" 2")));
    }

    private IdempotencyFilter.Builder byAccount() {
        return filter().alsoCompare(request -> PayloadFingerprint.of(String.valueOf(request.getHeader("Account"))));
    }
}
