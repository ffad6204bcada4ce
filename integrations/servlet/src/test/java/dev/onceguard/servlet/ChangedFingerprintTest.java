package dev.onceguard.servlet;

import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.servlet.Dispatching.CREATED;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.httpcontract.Request;
import org.junit.jupiter.api.Test;

/** The options that compare more than the first release did, and still match its records. */
class ChangedFingerprintTest extends FilterFixture {

    /** Like the real one, it gives the plain fingerprint where it changes nothing. */
    private static PayloadFingerprint json(byte[] body) {
        return PayloadFingerprint.of(new String(body, UTF_8).strip().getBytes(UTF_8));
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
