package dev.onceguard.checked;

import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import org.junit.jupiter.api.Test;

class WithoutAnnotationTest extends BankChecks {

    @Test
    void aCheckNamesTheAnnotation() {
        assertThatIllegalStateException().isThrownBy(() -> check("/steps")).withMessageContaining("@EnableCrashCheck");
    }
}
