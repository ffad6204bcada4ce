package dev.onceguard.reactive;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.ResultUnavailableException;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.spring.CurrentReservation;
import dev.onceguard.spring.Idempotent;
import dev.onceguard.spring.RecoveryPoint;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.jdbc.DataSourceBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;

class SetupTest {

    private static SpringApplicationBuilder onR2dbc(Class<?>... beans) {
        return ReactiveApp.builder(beans)
                .sources(Base.class, Desk.class)
                .properties(
                        "spring.r2dbc.url=" + ReactiveApp.r2dbcUrl(),
                        "spring.data.r2dbc.repositories.enabled=false",
                        "spring.datasource.url=" + ReactiveApp.DATABASE.url(),
                        "onceguard.namespace=setup");
    }

    @Test
    void anR2dbcApplicationIsToldOfARemedyThatWorks() {
        assertThatThrownBy(() -> onR2dbc().run()).hasStackTraceContaining("JdbcIdempotencyStore.create(");

        try (var app = onR2dbc(Records.class).run()) {
            Ledger ledger = new Ledger(app.getBean(DatabaseClient.class));
            Desk desk = app.getBean(Desk.class);
            Mono<String> own = desk.transactional("setup", () -> ledger.write("setup"));
            Mono<String> inner = desk.guarded("setup", () -> desk.inTransaction(ledger.write("setup"))
                    .then(OnReactiveApp.failure()));

            assertThat(ReactiveApp.get(own)).isEqualTo(ReactiveApp.get(own));
            assertThatThrownBy(() -> ReactiveApp.get(inner.retry(1))).isInstanceOf(ResultUnavailableException.class);
            assertThat(ReactiveApp.rows("setup")).isEqualTo(2);
        }
    }

    @Test
    void anApplicationWithoutReactorStartsAndWorks() throws Exception {
        List<URL> jars = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            Path path = Path.of(entry);
            if (!path.getFileName().toString().matches(".*(reactor|reactive-streams|r2dbc).*")) {
                jars.add(path.toUri().toURL());
            }
        }
        ClassLoader before = Thread.currentThread().getContextClassLoader();
        try (var loader = new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
            Thread.currentThread().setContextClassLoader(loader);
            var application = loader.loadClass(Plain.class.getName()).getDeclaredConstructor();
            application.setAccessible(true);

            assertThatThrownBy(() -> loader.loadClass(Mono.class.getName())).isInstanceOf(ClassNotFoundException.class);
            assertThat(((Callable<?>) application.newInstance()).call()).isEqualTo(List.of(1, 1));
        } finally {
            Thread.currentThread().setContextClassLoader(before);
        }
    }

    @EnableAutoConfiguration
    static class Base {}

    static class Records {
        @Bean
        JdbcIdempotencyStore idempotencyStore(@Value("${spring.datasource.url}") String url) {
            return JdbcIdempotencyStore.create(DataSourceBuilder.create().url(url).build());
        }
    }

    static class Plain implements Callable<Object> {
        @Override
        public Object call() {
            try (var app = new SpringApplicationBuilder(Base.class, Counter.class, Points.class)
                    .web(WebApplicationType.NONE)
                    .registerShutdownHook(false)
                    .run("--spring.config.name=none", "--spring.main.banner-mode=off", "--logging.level.root=off")) {
                Counter counter = app.getBean(Counter.class);
                return List.of(counter.next("key"), counter.next("key"));
            }
        }
    }

    static class Counter {
        private final Points points;

        Counter(Points points) {
            this.points = points;
        }

        @Idempotent(key = "#key", scope = "'shared'")
        int next(String key) {
            return points.count(CurrentReservation.get().orElseThrow().attempt());
        }
    }

    static class Points {
        private int total;

        @Transactional
        @RecoveryPoint
        int count(int more) {
            total += more;
            return total;
        }
    }
}
