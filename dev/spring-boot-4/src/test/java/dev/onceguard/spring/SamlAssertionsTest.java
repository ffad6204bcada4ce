package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.spring.IssuersTest.Reports;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.security.saml2.provider.service.authentication.Saml2AssertionAuthentication;
import org.springframework.security.saml2.provider.service.authentication.Saml2ResponseAssertion;

/** Spring Security 7 has the registration in the authentication, and not in its principal. */
class SamlAssertionsTest {

    @Test
    void eachRegistrationsAdminHasItsOwnKeys() {
        var admin = Saml2ResponseAssertion.withResponseValue("<Response/>")
                .nameId("admin")
                .build();

        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
                .withPropertyValues("onceguard.store=memory")
                .withBean(Reports.class)
                .run(context -> {
                    List<Integer> answers = Stream.of("north", "south", "north", "south")
                            .map(id -> new Saml2AssertionAuthentication(admin, List.of(), id))
                            .map(caller -> context.getBean(Reports.class).make(caller, "k1"))
                            .toList();

                    assertThat(answers.subList(0, 2)).doesNotHaveDuplicates().isEqualTo(answers.subList(2, 4));
                });
    }
}
