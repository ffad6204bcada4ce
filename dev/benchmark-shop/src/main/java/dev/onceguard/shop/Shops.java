package dev.onceguard.shop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.List;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistryPostProcessor;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.security.crypto.factory.PasswordEncoderFactories;
import org.springframework.security.crypto.password.PasswordEncoder;

/** Serves the shop and its {@link Unguarded} twin. All share a JVM, so that one warm-up compiles the code of all. */
public final class Shops {

    private static final List<String> GUARDED_BEANS =
            List.of("orderController", "payments", "orders", "checkoutController", "checkout", "paymentListener");

    private static final PrintStream PARENT = System.out;

    private Shops() {}

    /**
     * Starts a shop for each line of its input, and ends with that input. A line says whether the shop is guarded, whether it sends
     * its receipts, and its JDBC URL. It prints {@code port <number>} for each shop, and {@code receipt} for each of those.
     */
    public static void main(String[] args) {
        System.setOut(System.err);
        try {
            new BufferedReader(new InputStreamReader(System.in, UTF_8))
                    .lines()
                    .map(line -> line.split(" ", 3))
                    .forEach(shop -> start(Boolean.parseBoolean(shop[0]), Boolean.parseBoolean(shop[1]), shop[2]));
        } catch (RuntimeException e) {
            LogFactory.getLog(Shops.class).error("A shop did not start", e);
        }
        System.exit(0);
    }

    private static void start(boolean guarded, boolean sendsReceipts, String url) {
        SpringApplication shop = new SpringApplication(Shop.class);
        shop.addInitializers((GenericApplicationContext context) -> {
            Mailer mailer = (key, order) -> PARENT.println("receipt");
            context.registerBean(Mailer.class, () -> mailer, definition -> definition.setPrimary(true));
            context.registerBean(PasswordEncoder.class, CheapLogin::new);
            if (!guarded) {
                context.getEnvironment().addActiveProfile(Unguarded.PROFILE);
                BeanDefinitionRegistryPostProcessor removal =
                        beans -> GUARDED_BEANS.forEach(beans::removeBeanDefinition);
                context.registerBean(BeanDefinitionRegistryPostProcessor.class, () -> removal);
            }
        });
        ConfigurableApplicationContext running = shop.run(
                "--server.port=0",
                // A shop's connections lie idle for over a minute while others are measured.
                "--server.tomcat.keep-alive-timeout=1h",
                "--spring.main.banner-mode=off",
                "--logging.level.root=warn",
                "--spring.datasource.url=" + url,
                "--onceguard.jdbc.initialize-schema=always",
                "--onceguard.outbox.auto-startup=" + sendsReceipts);
        PARENT.println("port " + running.getEnvironment().getRequiredProperty("local.server.port"));
    }

    /** Spring Security would move the demo's passwords to bcrypt, whose cost for each request would hide all others. */
    private static final class CheapLogin implements PasswordEncoder {

        private final PasswordEncoder standard = PasswordEncoderFactories.createDelegatingPasswordEncoder();

        @Override
        public String encode(CharSequence password) {
            return standard.encode(password);
        }

        @Override
        public boolean matches(CharSequence password, String encoded) {
            return standard.matches(password, encoded);
        }

        @Override
        public boolean upgradeEncoding(String encoded) {
            return false;
        }
    }
}
