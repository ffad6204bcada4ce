package dev.onceguard.spring;

import dev.onceguard.IdempotencyGuard;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigureOrder;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportSelector;
import org.springframework.core.Ordered;
import org.springframework.core.type.AnnotationMetadata;

/** Configures an {@link IdempotencyGuard} from the {@code onceguard.*} properties, and makes {@link Idempotent} work. */
@AutoConfiguration(
        afterName = {
            "org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration",
            "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration"
        })
@AutoConfigureOrder(Ordered.LOWEST_PRECEDENCE)
@Import(OnceguardAutoConfiguration.Beans.class)
public final class OnceguardAutoConfiguration {

    private OnceguardAutoConfiguration() {}

    /** By name, so that the configuration is no part of the API, and may depend on this package. */
    static final class Beans implements ImportSelector {
        @Override
        public String[] selectImports(AnnotationMetadata importing) {
            return new String[] {"dev.onceguard.spring.autoconfigure.GuardConfiguration"};
        }
    }
}
