package dev.onceguard.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.PayloadFingerprint;
import org.junit.jupiter.api.Test;

class FingerprintsTest {

    /** It is made from hash codes, and stored with each request. With another, no request of an earlier release would resume. */
    @Test
    void aFingerprintsTagIsFixed() {
        assertThat(Fingerprints.tagOf(PayloadFingerprint.of("450"))).isEqualTo("df6e3f082bae0e77acfa26e9763dd719");
    }
}
