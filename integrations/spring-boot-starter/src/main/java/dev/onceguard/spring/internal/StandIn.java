package dev.onceguard.spring.internal;

import java.util.Optional;

/** A proxy that the crash check puts in place of a bean. The starter looks behind it, and so chooses what it would in production. */
public interface StandIn {

    /** Never empty. A proxy of Spring's returns itself in place of its bare target. */
    Optional<Object> onceguardTarget();

    static <T> T behind(T bean, Class<T> type) {
        return bean instanceof StandIn standIn
                ? type.cast(standIn.onceguardTarget().orElseThrow())
                : bean;
    }
}
