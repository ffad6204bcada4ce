package dev.onceguard.spring;

import dev.onceguard.store.IdempotencyStore;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** An application with nothing but properties and one guarded method. It is called from another class loader. */
public final class PlainRedisApplication implements Function<List<String>, String> {

    /** Starts, pays twice with one key, and tells the store's class and how often the method ran. */
    @Override
    public String apply(List<String> properties) {
        try (ConfigurableApplicationContext context = new SpringApplicationBuilder(Base.class, Payments.class)
                .registerShutdownHook(false)
                .properties("spring.config.name=none", "spring.main.banner-mode=off", "logging.level.root=off")
                .properties(properties.toArray(String[]::new))
                .run()) {
            Payments payments = context.getBean(Payments.class);
            String answers = payments.pay("k1") + " " + payments.pay("k1");
            return context.getBean(IdempotencyStore.class).getClass().getSimpleName() + " " + answers + ", ran "
                    + payments.runs();
        }
    }

    @EnableAutoConfiguration
    static class Base {}

    static class Payments {
        private final AtomicInteger runs = new AtomicInteger();

        @Idempotent(key = "#key", scope = "'shop'")
        public String pay(String key) {
            return "paid#" + runs.incrementAndGet();
        }

        public int runs() {
            return runs.get();
        }
    }
}
