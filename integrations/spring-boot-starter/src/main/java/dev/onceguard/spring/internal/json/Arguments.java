package dev.onceguard.spring.internal.json;

import com.fasterxml.jackson.databind.JavaType;
import dev.onceguard.PayloadFingerprint;
import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Takes the fingerprint of what one method is called with. None equals one of {@link ReleasedFingerprints}. */
public final class Arguments {

    public static final String REMEDY = "Name what counts in the annotation's fingerprint, as in"
            + " fingerprint = \"{#order.id, #order.amount}\", or mark a field that should not count as transient and @JsonIgnore.";

    private static final Log LOG = LogFactory.getLog(Arguments.class);
    private static final PayloadFingerprint FORMAT = PayloadFingerprint.of("values 2");

    private final String owner;
    private final String ownPackage;
    private final Json json;
    private final Parameters parameters;
    private final SelfFilledFields selfFilled;
    private final AtomicBoolean explained = new AtomicBoolean();

    public Arguments(Method method, Class<?> beanType, Json json, UnaryOperator<String> placeholders) {
        this.owner = beanType.getName() + "." + method.getName() + "()";
        this.ownPackage = Declared.rootPackageOf(beanType);
        this.json = json;
        this.parameters = new Parameters(method, beanType, placeholders);
        this.selfFilled = new SelfFilledFields(json);
    }

    public PayloadFingerprint fingerprint(@Nullable Object[] arguments) {
        return fingerprintOf(parameters.of(arguments), new RequestDigest(json, selfFilled));
    }

    /** A short name for them, which is the same for all that cannot be compared. */
    public String digest(@Nullable Object[] arguments) {
        try {
            return HexFormat.of().formatHex(new RequestDigest(json, selfFilled).of(parameters.of(arguments)), 0, 6);
        } catch (Exception | StackOverflowError e) {
            return "";
        }
    }

    /** Of the value of a {@code fingerprint} expression. */
    public PayloadFingerprint ofValue(@Nullable Object value) {
        return fingerprintOf(List.of(new Part("value", value)), new RequestDigest(json, selfFilled));
    }

    /** A record has only a digest, so which field differs is unknown. Logs the candidates, once. */
    public void explainMismatch(@Nullable Object[] arguments) {
        if (explained.get()) {
            return;
        }
        RequestDigest digest = new RequestDigest(json, selfFilled);
        fingerprintOf(parameters.of(arguments), digest);
        if (!digest.compared().isEmpty() && explained.compareAndSet(false, true)) {
            LOG.info(owner + " got a call whose fingerprint is not that of its key's record. It compared "
                    + digest.compared().stream()
                            .map(field -> field.getDeclaringClass().getSimpleName() + "." + field.getName())
                            .collect(Collectors.joining(", "))
                    + ". If true retries are refused, one of these differs in each, as a time or a random id does. "
                    + REMEDY);
        }
    }

    /** Returns a type among the parameters, or in their fields, whose values cannot be compared. */
    public Optional<Class<?>> incomparableType() {
        Set<Class<?>> seen = new HashSet<>();
        Deque<JavaType> left = new ArrayDeque<>(parameters.types());
        while (!left.isEmpty()) {
            JavaType type = left.remove();
            Class<?> raw = type.getRawClass();
            if (!Digest.isData(raw)) {
                return Optional.of(raw);
            }
            if (type.isContainerType() || raw == Optional.class) {
                left.add(Declared.elementOf(type));
            }
            // A library's class may have such a field and never fill it.
            if (seen.add(raw) && raw.getName().startsWith(ownPackage) && !raw.isEnum() && Opener.of(raw) == null) {
                Fields.of(raw).members().stream()
                        .filter(member -> !member.reference() && !member.isLazy())
                        .forEach(member -> left.add(Declared.typeOf(member, type)));
            }
        }
        return Optional.empty();
    }

    private PayloadFingerprint fingerprintOf(List<Part> parts, RequestDigest digest) {
        try {
            return FORMAT.and(PayloadFingerprint.of(digest.of(parts)));
        } catch (Exception | StackOverflowError e) {
            throw new IllegalArgumentException("A call of " + owner + " cannot be compared with a repeat, since "
                    + UnfitValueException.reasonOf(e) + ". " + REMEDY);
        }
    }
}
