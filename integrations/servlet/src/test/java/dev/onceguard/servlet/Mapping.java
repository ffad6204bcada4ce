package dev.onceguard.servlet;

import jakarta.servlet.DispatcherType;
import java.util.EnumSet;

/** The dispatches for which an application may register the filter. */
enum Mapping {
    REQUEST_AND_ASYNC,
    REQUEST_ALONE,
    EVERY_DISPATCH;

    EnumSet<DispatcherType> dispatches() {
        return switch (this) {
            case REQUEST_AND_ASYNC -> EnumSet.of(DispatcherType.REQUEST, DispatcherType.ASYNC);
            case REQUEST_ALONE -> EnumSet.of(DispatcherType.REQUEST);
            case EVERY_DISPATCH -> EnumSet.allOf(DispatcherType.class);
        };
    }
}
