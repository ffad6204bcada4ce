package dev.onceguard.spring.internal.json;

import com.fasterxml.jackson.databind.JavaType;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Equal for two arrivals of one request, however each was parsed or loaded. */
final class RequestDigest extends Digest {

    private static final String TOMBSTONE = "org.springframework.kafka.support.KafkaNull";

    private final SelfFilledFields selfFilled;
    private final Set<Field> compared = new LinkedHashSet<>();

    RequestDigest(Json json, SelfFilledFields selfFilled) {
        super(json);
        this.selfFilled = selfFilled;
    }

    /** The fields that have counted so far. */
    Set<Field> compared() {
        return compared;
    }

    /** A number counts by its value, as in JSON: one parser makes an Integer of what another makes 1.0. */
    @Override
    protected @Nullable Object normal(@Nullable Object value) {
        if (value instanceof Number number && Scalar.of(number.getClass()) != null) {
            boolean finite = number instanceof BigDecimal
                    || number instanceof BigInteger
                    || Double.isFinite(number.doubleValue());
            return finite ? new BigDecimal(number.toString()).stripTrailingZeros() : number;
        }
        return value != null && value.getClass().getName().equals(TOMBSTONE) ? null : value;
    }

    @Override
    protected @Nullable Part partFor(Object owner, Fields.Member member, JavaType declared) {
        Object value = member.isLazy() ? null : member.of(owner);
        if (value == null || isUnset(value, declared.getRawClass()) || selfFilled.has(owner, member)) {
            return null;
        }
        // Whether other entities have been loaded, and what has become of them since, is no part of the request.
        boolean stored = Entities.isStoredCollection(value, owner);
        if (stored && (member.reference() || member.ignored() || !Entities.load(value))) {
            return null;
        }
        compared.add(member.field());
        Object id = !stored && (member.reference() || !Entities.load(value)) ? Entities.idOf(value) : null;
        return id == null ? new Part(member.name(), value, declared) : new Part(member.name() + " id", id);
    }

    @Override
    protected boolean opens(Opener opener) {
        return true;
    }

    @Override
    protected boolean orderCounts(Set<?> set) {
        return false;
    }

    /** What a field that was added since the first call holds in its retry, if not null. */
    private static boolean isUnset(Object value, Class<?> type) {
        return type.isPrimitive() && value.equals(Array.get(Array.newInstance(type, 1), 0));
    }
}
