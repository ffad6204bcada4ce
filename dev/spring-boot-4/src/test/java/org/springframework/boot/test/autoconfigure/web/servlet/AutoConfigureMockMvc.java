package org.springframework.boot.test.autoconfigure.web.servlet;

import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** Boot 4 has moved it. With this, the tests that users copy compile unchanged on both. */
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc
public @interface AutoConfigureMockMvc {}
