package dev.onceguard.testkit.internal.node;

import org.jspecify.annotations.Nullable;

/** One call on its way through a {@link Gate}. */
public interface Passage extends Gate.Work {

    /** Tells of the call, which has thrown if it has {@code failed}. */
    Deed deed(@Nullable Object result, boolean failed);

    /** Returns or throws what its caller gets when no reply comes, whether or not the call has taken effect. */
    @Nullable
    Object timeOut() throws Throwable;
}
