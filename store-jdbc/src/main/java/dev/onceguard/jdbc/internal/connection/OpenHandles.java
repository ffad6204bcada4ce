package dev.onceguard.jdbc.internal.connection;

import java.util.Map;
import java.util.WeakHashMap;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.HandleListener;
import org.jdbi.v3.core.Handles;
import org.jdbi.v3.core.Jdbi;

/** The handles that the calling thread has opened. Jdbi itself knows only those of its callbacks. */
final class OpenHandles implements HandleListener {

    private static final OpenHandles LISTENER = new OpenHandles();

    /** Whether each one's connection came with auto-commit off, which Jdbi takes for a transaction and never ends. */
    private static final ThreadLocal<Map<Handle, Boolean>> CAME_MANUAL = ThreadLocal.withInitial(WeakHashMap::new);

    private OpenHandles() {}

    static void watch(Jdbi jdbi) {
        jdbi.getConfig(Handles.class).addListener(LISTENER);
    }

    static boolean cameManual(Handle handle) {
        return CAME_MANUAL.get().getOrDefault(handle, false);
    }

    /** Whether any handle of this Jdbi may hold writes that are not committed. */
    static boolean anyInTransaction(Jdbi jdbi) {
        Map<Handle, Boolean> handles = CAME_MANUAL.get();
        // Another thread may have closed it.
        handles.keySet().removeIf(Handle::isClosed);
        return handles.keySet().stream()
                .anyMatch(handle -> handle.getJdbi() == jdbi && handle.isInTransaction() && !handle.isReadOnly());
    }

    @Override
    public void handleCreated(Handle handle) {
        CAME_MANUAL.get().put(handle, handle.isInTransaction());
    }

    @Override
    public void handleClosed(Handle handle) {
        CAME_MANUAL.get().remove(handle);
    }
}
