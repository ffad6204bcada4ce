package dev.onceguard.shop;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;

/** Nothing here is for Onceguard. The beans stand in for a real provider, mailer and login. */
@SpringBootApplication
public class Shop {

    /** Starts the shop, on H2 unless {@code spring.datasource.url} is set. */
    public static void main(String[] args) {
        SpringApplication.run(Shop.class, args);
    }

    @Bean
    Provider demoProvider() {
        return (key, cents) -> "charge-" + key;
    }

    @Bean
    Mailer demoMailer() {
        return (key, order) -> System.out.println("Sent the receipt " + key);
    }

    @Bean
    SecurityFilterChain basicLogin(HttpSecurity http) throws Exception {
        return http.csrf(csrf -> csrf.disable())
                .httpBasic(Customizer.withDefaults())
                .authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                .build();
    }

    @Bean
    UserDetailsService demoUsers() {
        return new InMemoryUserDetailsManager(
                User.withUsername("demo").password("{noop}demo").build(),
                User.withUsername("guest").password("{noop}guest").build());
    }
}
