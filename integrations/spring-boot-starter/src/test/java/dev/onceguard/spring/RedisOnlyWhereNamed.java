package dev.onceguard.spring;

import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.AutoConfigurationImportFilter;
import org.springframework.boot.autoconfigure.AutoConfigurationMetadata;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.env.Environment;

/** All tests share a class path. One that names no Redis gets no factory, which would lead to whatever listens on localhost. */
final class RedisOnlyWhereNamed implements AutoConfigurationImportFilter, EnvironmentAware {

    private boolean named;

    @Override
    public void setEnvironment(Environment environment) {
        named = Stream.of("port", "url", "sentinel.nodes", "cluster.nodes")
                .anyMatch(name -> environment.containsProperty("spring.data.redis." + name));
    }

    @Override
    public boolean[] match(String[] configurations, AutoConfigurationMetadata metadata) {
        boolean[] kept = new boolean[configurations.length];
        for (int i = 0; i < kept.length; i++) {
            kept[i] = named || !String.valueOf(configurations[i]).contains(".data.redis.");
        }
        return kept;
    }
}
