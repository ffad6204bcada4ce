package dev.onceguard.spring.autoconfigure;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ForwardingIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordId;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;

/** The store of a {@code @WebMvcTest} or {@code @WebFluxTest}, whatever the properties choose. Only their imports name this class. */
@AutoConfiguration(beforeName = "dev.onceguard.spring.OnceguardAutoConfiguration")
class WebSliceAutoConfiguration {

    @Bean
    @ConditionalOnMissingBean({IdempotencyStore.class, IdempotencyGuard.class})
    MemoryOfOneTest idempotencyStore() {
        return new MemoryOfOneTest();
    }

    /** Tests share a context, and one that reuses a key should not get the answer of another's mocks. */
    static final class MemoryOfOneTest extends ForwardingIdempotencyStore
            implements ApplicationListener<ApplicationEvent> {

        private final Set<RecordId> claimed = ConcurrentHashMap.newKeySet();

        MemoryOfOneTest() {
            super(CaffeineIdempotencyStore.create());
        }

        @Override
        public ClaimResult claim(Claim claim) {
            claimed.add(claim.id());
            return super.claim(claim);
        }

        @Override
        public List<ClaimResult> claimAll(List<Claim> claims) {
            claims.forEach(claim -> claimed.add(claim.id()));
            return super.claimAll(claims);
        }

        @Override
        public void onApplicationEvent(ApplicationEvent event) {
            if (event.getClass().getName().equals("org.springframework.test.context.event.AfterTestMethodEvent")) {
                claimed.removeIf(id -> remove(id).leaseLeft().isEmpty());
            }
        }
    }
}
