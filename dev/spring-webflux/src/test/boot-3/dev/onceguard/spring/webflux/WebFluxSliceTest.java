package dev.onceguard.spring.webflux;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.boot.test.autoconfigure.web.reactive.WebFluxTest;
import org.springframework.util.ClassUtils;

@WebFluxTest
class WebFluxSliceTest extends WebFluxSliceChecks {

    @Test
    void thisApplicationHasNoServletApi() {
        assertThat(ClassUtils.isPresent("jakarta.servlet.Filter", null)).isFalse();
    }
}
