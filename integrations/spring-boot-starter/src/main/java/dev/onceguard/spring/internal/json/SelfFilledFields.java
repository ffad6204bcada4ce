package dev.onceguard.spring.internal.json;

import dev.onceguard.ResultCodec;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Finds fields such as {@code @JsonIgnore Instant receivedAt = Instant.now()}: no sender can set them, and each new object
 * has another value. If they counted, no retry would ever match.
 */
final class SelfFilledFields {

    private final Json json;
    private final Map<Class<?>, Set<Fields.Member>> byClass = new ConcurrentHashMap<>();

    SelfFilledFields(Json json) {
        this.json = json;
    }

    boolean has(Object owner, Fields.Member member) {
        return member.ignored()
                && byClass.computeIfAbsent(owner.getClass(), type -> find(owner))
                        .contains(member);
    }

    /** Three objects, since every JVM must find the same, and a coarse clock may happen to tick between two. */
    private Set<Fields.Member> find(Object sample) {
        try {
            List<Object> fresh = List.of(another(sample), another(sample), another(sample));
            return Fields.of(sample.getClass()).members().stream()
                    .filter(member -> Scalar.of(ClassUtils.resolvePrimitiveIfNecessary(
                                    member.field().getType()))
                            != null)
                    .filter(member -> !Objects.deepEquals(member.of(fresh.get(0)), member.of(fresh.get(1)))
                            && !Objects.deepEquals(member.of(fresh.get(1)), member.of(fresh.get(2))))
                    .collect(Collectors.toSet());
        } catch (Exception cannotBeMade) {
            return Set.of();
        }
    }

    private Object another(Object sample) throws Exception {
        for (long then = System.currentTimeMillis(); System.currentTimeMillis() == then; ) {
            LockSupport.parkNanos(100_000);
        }
        try {
            return ReflectionUtils.accessibleConstructor(sample.getClass()).newInstance();
        } catch (NoSuchMethodException e) {
            ResultCodec<Object> codec = json.codec(sample.getClass());
            return codec.decode(codec.encode(sample));
        }
    }
}
