package dev.onceguard.spring.internal.actuate;

import dev.onceguard.micrometer.IdempotencyGauges;
import io.micrometer.core.instrument.MeterRegistry;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;

/** Binds the guard's gauges once all beans exist. A {@code MeterBinder} bean would be a cycle: the guard's meters need the registry. */
record GaugeBinding(IdempotencyGauges gauges, ObjectProvider<MeterRegistry> registries)
        implements SmartInitializingSingleton, DisposableBean {

    @Override
    public void afterSingletonsInstantiated() {
        registries.ifUnique(gauges::bindTo);
    }

    @Override
    public void destroy() {
        gauges.close();
    }
}
