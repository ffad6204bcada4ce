package dev.onceguard.spring.webflux;

import org.springframework.boot.webflux.test.autoconfigure.WebFluxTest;

@WebFluxTest
class WebFluxSliceTest extends WebFluxSliceChecks {}
