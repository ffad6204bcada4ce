package dev.onceguard.spring.internal.names;

import static java.util.stream.Collectors.joining;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.spring.internal.SetupException;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Predicate;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/** Makes the scopes of an application's annotated methods: the caller, the name, and what else it takes to be their own. */
public final class Scopes {

    /** {@code recheck} is how long what the store said is trusted. */
    public record Settings(
            @Nullable String namespace,
            Set<String> successorOf,
            Predicate<String> isShared,
            List<String> tenantClaims,
            Duration recheck) {}

    private final Settings settings;
    private final ConfigurableListableBeanFactory beans;
    private final Map<String, Runnable> registrations = new ConcurrentSkipListMap<>();

    public Scopes(Settings settings, ConfigurableListableBeanFactory beans) {
        this.settings = settings;
        this.beans = beans;
        try {
            var unused = scope("caller", "name");
        } catch (InvalidKeyException e) {
            throw new SetupException("onceguard.namespace is not valid: " + e.getMessage() + ".", "Choose another.");
        }
    }

    /** {@code source} is what gave the caller's name: a principal, a request, or any other value. */
    public IdempotencyScope of(String caller, @Nullable Object source, String name) {
        IdempotencyScope scope = scope(caller, name);
        String issuer = Issuers.of(source, settings.tenantClaims());
        return issuer == null ? scope : scope.withNote(issuer);
    }

    /** Returns a guard that makes no call before the name is known to be this service's, in the database of that call. */
    public IdempotencyGuard guarding(String name, Class<?> type, Method method, IdempotencyGuard guard) {
        IdempotencyGuard.Builder checked = guard.toBuilder();
        if (!settings.isShared().test(name)) {
            NameOwners owners =
                    new NameOwners(scope("onceguard.names", name), Service.of(type, method, beans), settings);
            registrations.put(name, () -> owners.register(Registry.ofThisThread(guard.store())));
            checked.scopeResolver((store, scope, key) -> {
                owners.require(new Registry(store));
                return scope;
            });
        }
        return checked.scopeResolver(
                        new IssuerScopes(scope("onceguard.issuers", name), guard.retention(), settings.recheck()))
                .build();
    }

    /** Stops the start-up if another service has a name. What cannot be asked now is asked by the first call. */
    public void registerNames() {
        List<NameOwners.Taken> taken = new ArrayList<>();
        for (Runnable registration : registrations.values()) {
            try {
                registration.run();
            } catch (NameOwners.Taken e) {
                taken.add(e);
            } catch (StoreUnavailableException | OperationInProgressException e) {
                LogFactory.getLog(Scopes.class)
                        .info("Onceguard will register each operation's name at its first call: " + e.getMessage());
                break;
            }
        }
        if (!taken.isEmpty()) {
            throw new SetupException(
                    taken.stream().map(NameOwners.Taken::problem).collect(joining(" ")), NameOwners.remedy(taken));
        }
    }

    private IdempotencyScope scope(String caller, String name) {
        return settings.namespace() == null
                ? IdempotencyScope.of(caller, name)
                : IdempotencyScope.of(caller, name, settings.namespace());
    }
}
