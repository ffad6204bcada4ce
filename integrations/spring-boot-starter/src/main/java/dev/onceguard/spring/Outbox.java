package dev.onceguard.spring;

import dev.onceguard.IdempotencyScope;
import dev.onceguard.StoreUnavailableException;
import org.springframework.transaction.IllegalTransactionStateException;

/**
 * Adds effects to the current transaction. Each runs after that commits, by the {@link EffectHandler} of its name, and never after a
 * rollback. The starter has a bean of this type if {@code onceguard-outbox} is on the class path.
 */
public interface Outbox {

    /**
     * Adds an effect. Inside a guarded call, {@code eraseResults} erases it with that call's scope.
     *
     * @throws IllegalTransactionStateException unless the current transaction is on the outbox's database, may write, and has yet to
     *     commit
     * @throws IllegalArgumentException if no handler takes this name and this payload, or the payload cannot be stored
     * @throws StoreUnavailableException if the database failed
     */
    void add(String name, Object payload);

    /** Like {@link #add(String, Object)}, and names the scope with which {@code eraseResults} erases it. */
    void add(String name, IdempotencyScope scope, Object payload);
}
