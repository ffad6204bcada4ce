package dev.onceguard.checked;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;

/** On JPA with open-in-view, so the store has a pool of its own. */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
@EnableAsync
@Import({Counter.class, Office.class, Ledger.class})
class Bank {

    @Bean
    Set<String> charges() {
        return ConcurrentHashMap.newKeySet();
    }

    @Bean
    Provider provider(@Qualifier("charges") Set<String> charges) {
        return key -> {
            charges.add(key);
            return "charge-" + key;
        };
    }

    @Bean
    Mailer mailer() {
        return new Mailer();
    }

    @Bean
    SecurityFilterChain login(HttpSecurity http) throws Exception {
        return http.csrf(csrf -> csrf.disable())
                .authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                .build();
    }
}
