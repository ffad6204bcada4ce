package dev.onceguard.testkit;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.testkit.internal.handle.Handles;
import javax.sql.DataSource;

/**
 * One simulated process of a {@link CrashCheck}, which lives for one try. Build the handler from what it returns. When it crashes,
 * its transactions roll back, and all of that throws an {@link Error} from then on.
 */
public final class Node {

    private final Handles handles;

    Node(Handles handles) {
        this.handles = handles;
    }

    /**
     * Returns the guard as this process has it. Each of its calls to a store is a point, also in the guards that are derived from
     * it, and in a joined transaction.
     */
    public IdempotencyGuard guard(IdempotencyGuard guard) {
        return handles.guard(requireNonNull(guard, "guard"));
    }

    /** Returns the pool as this process has it. Each write and each commit is a point. */
    public DataSource dataSource(DataSource pool) {
        return handles.dataSource(requireNonNull(pool, "pool"));
    }

    /**
     * Returns an outside service as this process has it. Each call is a point. Where no reply comes, the method throws a {@link
     * java.net.SocketTimeoutException}: as it is, or as the cause of an exception that it declares, or else of an {@link
     * java.io.UncheckedIOException}. {@link CrashCheck.Builder#onTimeout} chooses another.
     *
     * @param service a fake that keeps its state across nodes, and recognises a repeated key only if the real one does
     * @throws IllegalArgumentException if the type is not an interface
     */
    public <T> T service(Class<T> type, T service) {
        if (!type.isInterface()) {
            throw new IllegalArgumentException(
                    type.getSimpleName() + " is a class, and a node can stand only in front of"
                            + " an interface. Give the handler one, as in node.service(Charges.class, client::charge).");
        }
        return handles.service(type, requireNonNull(service, "service"));
    }
}
