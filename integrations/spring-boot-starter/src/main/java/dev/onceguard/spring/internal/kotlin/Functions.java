package dev.onceguard.spring.internal.kotlin;

import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.spring.internal.Types;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import kotlin.jvm.JvmClassMappingKt;
import kotlin.reflect.KClass;
import kotlin.reflect.KFunction;
import kotlin.reflect.jvm.ReflectJvmMapping;
import org.springframework.core.KotlinDetector;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** What the annotations ask of a Kotlin function. */
public final class Functions {

    private static final List<String> COROUTINE_SUPPORT =
            List.of("kotlin.reflect.full.KClasses", "kotlinx.coroutines.reactor.MonoKt");

    private static final Set<String> STREAMS = Set.of(
            "kotlin.sequences.Sequence", "kotlinx.coroutines.channels.ReceiveChannel", "kotlinx.coroutines.flow.Flow");

    private static final Set<String> FUTURES =
            Set.of("java.util.concurrent.CompletionStage", "java.util.concurrent.Future", "kotlinx.coroutines.Job");

    private Functions() {}

    public static boolean suspends(Method method) {
        return KotlinDetector.isSuspendingFunction(method);
    }

    /** Kotlin moves the body of an open suspend function to such a method, with a copy of its annotations. */
    public static boolean isCompilersCopy(Method method) {
        return method.isSynthetic() && Modifier.isStatic(method.getModifiers());
    }

    /** Without the hash or module that Kotlin adds to some names, and changes with their parameters. */
    public static String sourceName(Method method) {
        return isReflected(method) ? Reflection.nameOf(method) : method.getName();
    }

    /** {@code mistake} makes the exception from a problem and its remedy. */
    public static void checkCall(Method method, BiFunction<String, String, SetupException> mistake) {
        if (KotlinDetector.isKotlinType(method.getDeclaringClass()) && Modifier.isFinal(method.getModifiers())) {
            throw mistake.apply(
                    "would have no effect, because a proxy cannot intercept a function that is not open",
                    "Apply Kotlin's spring compiler plugin and annotate the class as a component, or make both open.");
        }
        if (suspends(method) && !COROUTINE_SUPPORT.stream().allMatch(type -> ClassUtils.isPresent(type, null))) {
            throw mistake.apply(
                    "cannot follow a suspend function without Spring's support for coroutines",
                    "Add org.jetbrains.kotlinx:kotlinx-coroutines-reactor and org.jetbrains.kotlin:kotlin-reflect.");
        }
    }

    public static void checkResult(Method method, BiFunction<String, String, SetupException> mistake) {
        Class<?> result = isReflected(method) ? Reflection.resultOf(method) : method.getReturnType();
        String name = result.getSimpleName();
        if (Types.isAny(result, STREAMS)) {
            throw mistake.apply(
                    "cannot store a " + name + ", whose work comes after the function has returned",
                    "Return a List, as toList() does.");
        }
        if (result.getName().equals("kotlin.Result")) {
            throw mistake.apply(
                    "would take a Result's failure for a success",
                    "Return the value or throw, and let the caller use runCatching.");
        }
        if (!suspends(method)) {
            return;
        }
        if (Types.isAny(result, FUTURES)
                || ReactiveAdapterRegistry.getSharedInstance().getAdapter(result) != null) {
            throw mistake.apply(
                    "cannot store a " + name + " from a suspend function", "Await it, and return its value.");
        }
        // It must be boxed only if the call has suspended, and a replay may or may not.
        if (KotlinDetector.isInlineClass(result) && !holdsPrimitive(result)) {
            throw mistake.apply(
                    "cannot return the value class " + name + ", which Spring's proxies may mistake for its content",
                    "Return its content, or a data class that holds it.");
        }
    }

    private static boolean holdsPrimitive(Class<?> valueClass) {
        return Stream.ofNullable(ReflectionUtils.findMethod(valueClass, "unbox-impl"))
                .anyMatch(unbox -> unbox.getReturnType().isPrimitive());
    }

    private static boolean isReflected(Method method) {
        return KotlinDetector.isKotlinReflectPresent() && KotlinDetector.isKotlinType(method.getDeclaringClass());
    }

    /** Apart, since Kotlin may be absent. */
    private static final class Reflection {

        static String nameOf(Method method) {
            KFunction<?> function = ReflectJvmMapping.getKotlinFunction(method);
            return function == null ? method.getName() : function.getName();
        }

        /** As the source declares it. */
        static Class<?> resultOf(Method method) {
            KFunction<?> function = ReflectJvmMapping.getKotlinFunction(method);
            return function != null && function.getReturnType().getClassifier() instanceof KClass<?> result
                    ? JvmClassMappingKt.getJavaClass(result)
                    : method.getReturnType();
        }
    }
}
