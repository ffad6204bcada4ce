package dev.onceguard.spring;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.spring.autoconfigure.GuardConfiguration;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigureOrder;
import org.springframework.context.annotation.Import;
import org.springframework.core.Ordered;

/** Configures an {@link IdempotencyGuard} from the {@code onceguard.*} properties, and makes {@link Idempotent} work. */
@AutoConfiguration(
        afterName = {
            "org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration",
            "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration"
        })
@AutoConfigureOrder(Ordered.LOWEST_PRECEDENCE)
@Import(GuardConfiguration.class)
public final class OnceguardAutoConfiguration {

    private OnceguardAutoConfiguration() {}
}
