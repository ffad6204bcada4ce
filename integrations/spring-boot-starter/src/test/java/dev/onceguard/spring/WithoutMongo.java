package dev.onceguard.spring;

import org.springframework.boot.autoconfigure.AutoConfigurationImportFilter;
import org.springframework.boot.autoconfigure.AutoConfigurationMetadata;

/** All tests share a class path, and Boot's client would connect to localhost. {@link MongoTest} names what it needs. */
final class WithoutMongo implements AutoConfigurationImportFilter {

    @Override
    public boolean[] match(String[] configurations, AutoConfigurationMetadata metadata) {
        boolean[] kept = new boolean[configurations.length];
        for (int i = 0; i < kept.length; i++) {
            kept[i] = !String.valueOf(configurations[i]).contains("Mongo");
        }
        return kept;
    }
}
