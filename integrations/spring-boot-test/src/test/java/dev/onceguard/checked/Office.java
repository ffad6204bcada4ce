package dev.onceguard.checked;

import dev.onceguard.spring.Idempotent;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.transaction.annotation.Transactional;

/** Methods of a bean and listeners, right and wrong. */
class Office {

    private final Ledger ledger;
    private final Mailer mailer;

    Office(Ledger ledger, Mailer mailer) {
        this.ledger = ledger;
        this.mailer = mailer;
    }

    @Transactional
    @Idempotent(key = "#key", scope = "'office'")
    String joined(String key) {
        ledger.insert(SecurityContextHolder.getContext().getAuthentication().getName());
        return UUID.randomUUID().toString();
    }

    @Idempotent(key = "#key", scope = "'office'")
    String autoCommit(String key) {
        ledger.insert("bob");
        return "done";
    }

    @Idempotent(key = "#key", scope = "'office'")
    String twoChargesAside(String key) {
        CompletableFuture<String> first = ledger.chargeAside(key + "-1");
        CompletableFuture<String> second = ledger.chargeAside(key + "-2");
        ledger.charge();
        return second.join() + first.join();
    }

    @Idempotent(key = "#key", scope = "'office'")
    String freshKeyAside(String key) {
        return ledger.chargeAside(UUID.randomUUID().toString()).join();
    }

    @Idempotent(key = "#key", scope = "'office'")
    String forgets(String key) {
        ledger.chargeSomeTime(key);
        return "done";
    }

    @KafkaListener(topics = "joined", groupId = "office", autoStartup = "false")
    @Transactional
    @Idempotent(key = "#key")
    void onJoined(String key) {
        ledger.persist("carol");
    }

    @KafkaListener(topics = "steps", groupId = "office", autoStartup = "false")
    @Idempotent(key = "#key")
    void onSteps(String key) {
        ledger.charge();
        ledger.persistOnce("carol");
    }

    @KafkaListener(topics = "mail", groupId = "office", autoStartup = "false")
    @Transactional
    @Idempotent(key = "#key")
    void onMail(String key) {
        ledger.insert("carol");
        mailer.send();
    }
}
