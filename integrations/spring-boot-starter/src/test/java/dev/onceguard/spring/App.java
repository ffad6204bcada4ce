package dev.onceguard.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;

/** A real Spring Boot application on loopback, with the users ann and bob. */
final class App implements AutoCloseable {

    static final String WITHOUT_JPA =
            "org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration,org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration";
    static final String OUTBOX = "dev.onceguard.spring.autoconfigure.OutboxAutoConfiguration";
    private static final String WITHOUT_BROKERS = "org.springframework.boot.autoconfigure.amqp.RabbitAutoConfiguration";
    private static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    final ConfigurableApplicationContext context;

    App(boolean jpa, List<Class<?>> beans, String... properties) {
        // Like most applications, one that sets nothing for an outbox has none.
        boolean outbox = Stream.of(properties).anyMatch(property -> property.startsWith("onceguard.outbox."));
        context = new SpringApplicationBuilder(Base.class)
                .sources(beans.toArray(Class<?>[]::new))
                .properties(
                        "spring.config.name=none",
                        "spring.main.banner-mode=off",
                        "logging.level.root=off",
                        "server.address=127.0.0.1",
                        "server.port=0",
                        "server.shutdown=immediate",
                        "spring.sql.init.mode=never",
                        "spring.data.jpa.repositories.enabled=false",
                        "spring.autoconfigure.exclude=" + WITHOUT_BROKERS + (jpa ? "" : "," + WITHOUT_JPA)
                                + (outbox ? "" : "," + OUTBOX))
                .properties(properties)
                .run();
    }

    <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    int port() {
        return context.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
    }

    HttpResponse<String> post(String path, String user, String key, String json) throws Exception {
        return send(request(port(), path, user, key, json));
    }

    static HttpRequest.Builder request(int port, String path, String user, String key, String json) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .timeout(Duration.ofSeconds(60))
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(json));
        if (user != null) {
            request.header(
                    "Authorization", "Basic " + Base64.getEncoder().encodeToString((user + ":secret").getBytes(UTF_8)));
        }
        return key == null ? request : request.header("Idempotency-Key", key);
    }

    static HttpResponse<String> send(HttpRequest.Builder request) throws Exception {
        return CLIENT.send(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    static boolean replayed(HttpResponse<?> response) {
        return response.headers().firstValue("Idempotent-Replayed").isPresent();
    }

    @Override
    public void close() {
        context.close();
    }

    @EnableAutoConfiguration
    static class Base {
        @Bean
        SecurityFilterChain security(HttpSecurity http) throws Exception {
            return http.csrf(csrf -> csrf.disable())
                    .httpBasic(Customizer.withDefaults())
                    .authorizeHttpRequests(paths -> paths.requestMatchers("/open/**", "/error")
                            .permitAll()
                            .anyRequest()
                            .authenticated())
                    .build();
        }

        @Bean
        UserDetailsService users() {
            return name -> User.withUsername(name).password("{noop}secret").build();
        }
    }
}
