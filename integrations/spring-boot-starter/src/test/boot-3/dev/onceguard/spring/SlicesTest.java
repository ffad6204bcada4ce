package dev.onceguard.spring;

import org.junit.jupiter.api.Nested;
import org.springframework.boot.test.autoconfigure.orm.jpa.DataJpaTest;
import org.springframework.boot.test.autoconfigure.jdbc.JdbcTest;
import org.springframework.boot.test.autoconfigure.web.servlet.AutoConfigureMockMvc;
import org.springframework.boot.test.autoconfigure.web.servlet.WebMvcTest;
import org.springframework.boot.test.autoconfigure.json.JsonTest;
import org.springframework.boot.test.context.SpringBootTest;

/** The test annotations of Boot 3.5. */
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
