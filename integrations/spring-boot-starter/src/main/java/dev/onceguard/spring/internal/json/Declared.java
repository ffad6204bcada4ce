package dev.onceguard.spring.internal.json;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.type.TypeFactory;
import java.util.regex.Pattern;
import org.springframework.core.ResolvableType;

/** What a declared type says about the values in its place, and how their classes are named in stored data. */
public final class Declared {

    static final JavaType ANYTHING = TypeFactory.unknownType();

    private static final TypeFactory TYPES = TypeFactory.defaultInstance();
    private static final Pattern ROOT_PACKAGE = Pattern.compile("^([^.]+\\.){0,2}");

    private Declared() {}

    public static JavaType of(ResolvableType type) {
        return TYPES.constructType(Json.resolved(type));
    }

    public static JavaType elementOf(JavaType container) {
        JavaType element = container.getContentType();
        return element != null ? element : container.containedTypeOrUnknown(0);
    }

    public static JavaType keyOf(JavaType map) {
        return requireNonNullElse(map.getKeyType(), ANYTHING);
    }

    /** The actual class, with the type arguments that follow from the declared type. */
    public static JavaType narrowed(JavaType declared, Class<?> actual) {
        try {
            return TYPES.constructSpecializedType(declared, actual, true);
        } catch (IllegalArgumentException unrelated) {
            return TYPES.constructType(actual);
        }
    }

    public static JavaType typeOf(Fields.Member member, JavaType owner) {
        JavaType declaring =
                requireNonNullElse(owner.findSuperType(member.field().getDeclaringClass()), owner);
        return TYPES.resolveMemberType(member.type(), declaring.getBindings());
    }

    /** Says only what the declared type does not, so that the name outlasts most renamings and moves. */
    public static String nameOf(Class<?> actual, JavaType declared) {
        String home = declared.getRawClass().getPackageName();
        String name = actual.getName();
        return declared.hasRawClass(actual) ? "" : name.startsWith(home + ".") ? name.substring(home.length()) : name;
    }

    /**
     * Reverses {@link #nameOf}. Whoever can write to the store chooses the name, so it may only be of a subtype from the
     * declared type's own makers. No code of any other class runs.
     */
    public static Class<?> subtype(String name, JavaType declared) throws ClassNotFoundException {
        Class<?> base = declared.getRawClass();
        if (name.isEmpty()) {
            return base;
        }
        String full = name.startsWith(".") ? base.getPackageName() + name : name;
        if (!isJdk(base) && full.startsWith(rootPackageOf(base))) {
            Class<?> named = Class.forName(full, false, base.getClassLoader());
            if (base.isAssignableFrom(named)) {
                return named;
            }
        }
        throw new UnfitValueException("it has a " + full + " where only " + base.getName() + " is declared");
    }

    /** Such as {@code com.acme.}. */
    static String rootPackageOf(Class<?> type) {
        return ROOT_PACKAGE
                .matcher(type.getName())
                .results()
                .findFirst()
                .orElseThrow()
                .group();
    }

    static boolean isJdk(Class<?> type) {
        return type.getClassLoader() == null || type.getClassLoader().equals(ClassLoader.getPlatformClassLoader());
    }
}
