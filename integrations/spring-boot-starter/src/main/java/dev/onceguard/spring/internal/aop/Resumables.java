package dev.onceguard.spring.internal.aop;

import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** Runs the methods that are marked as resumable. There is a bean of this type only if the application has an outbox. */
public interface Resumables {

    String NO_OUTBOX = "Add dev.onceguard:onceguard-outbox, and configure spring.datasource."
            + " Of several DataSources, mark one as @Primary.";

    /** Throws the method's mistakes, and lets this node resume its calls. */
    void prepare(GuardedMethod method);

    /** Runs inside all of the method's other advice. */
    @Nullable
    Object invoke(GuardedMethod method, MethodInvocation invocation) throws Exception;

    /** Throws the mistakes that need no bean to be seen. */
    static void check(Declaration declaration, EntryPoint entryPoint) {
        if (declaration.handler) {
            throw declaration.mistake(
                    "cannot be resumed, since another node would not have its request",
                    "Move the work to a resumable method of another bean, and pass it the user's name, the key and the body.");
        }
        if (!(entryPoint instanceof BeanEntryPoint)) {
            throw declaration.mistake(
                    "needs no resuming, since its broker delivers an unfinished message again", "Remove resumable.");
        }
        if (Returned.of(declaration).isMono()) {
            throw declaration.mistake(
                    "cannot be resumed, since another node would have neither its subscriber nor its context",
                    "Return a value or a CompletableFuture, or remove resumable.");
        }
        if (Methods.alwaysHasTransaction(declaration.type, declaration.method)) {
            throw declaration.mistake(
                    "cannot be resumed, since a crash would roll back its record and its steps with its transaction",
                    "Move @Transactional to a @RecoveryPoint method that it calls.");
        }
        if (Methods.isAsync(declaration.type, declaration.method)
                && !Returned.of(declaration).async()) {
            throw declaration.mistake(
                    "would return before its arguments are stored, since it is @Async",
                    "Return a CompletableFuture, or add an effect to the Outbox.");
        }
    }
}
