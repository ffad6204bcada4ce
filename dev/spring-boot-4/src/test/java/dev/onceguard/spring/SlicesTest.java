package dev.onceguard.spring;

import org.junit.jupiter.api.Nested;
import org.springframework.boot.data.jpa.test.autoconfigure.DataJpaTest;
import org.springframework.boot.jdbc.test.autoconfigure.JdbcTest;
import org.springframework.boot.test.autoconfigure.json.JsonTest;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;

/** The test annotations of Boot 4. */
class SlicesTest {

    /** The application's choice of a store does not hold in the slice, which has no DataSource. */
    @Nested
    @WebMvcTest(properties = "onceguard.store=jdbc")
    class Web extends SliceChecks.WebSlice {}

    @Nested
    @SpringBootTest(properties = SliceChecks.DATABASE)
    @AutoConfigureMockMvc
    class Whole extends SliceChecks.WholeApplication {}

    @Nested
    @SpringBootTest(properties = {SliceChecks.DATABASE, "spring.application.name=other"})
    @AutoConfigureMockMvc
    class AnotherContextOnTheSameDatabase extends SliceChecks.WholeApplication {}

    @Nested
    @DataJpaTest
    class Jpa extends SliceChecks.WithoutControllers {}

    @Nested
    @JdbcTest
    class Jdbc extends SliceChecks.WithoutControllers {}

    @Nested
    @JsonTest
    class Json extends SliceChecks.WithoutControllers {}
}
