package dev.onceguard.spring.internal.expression;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.onceguard.spring.internal.Types;
import dev.onceguard.spring.internal.json.KotlinClass;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.security.Principal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.context.expression.BeanFactoryResolver;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.spel.ExpressionState;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.BeanReference;
import org.springframework.expression.spel.ast.CompoundExpression;
import org.springframework.expression.spel.ast.PropertyOrFieldReference;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/** One expression of an annotation. Its variables are checked at start-up, since SpEL takes an unknown one for null. */
public final class Spel {

    private static final String REQUEST = "request";
    private static final ParameterNameDiscoverer NAMES = new DefaultParameterNameDiscoverer();

    private final SpelExpression expression;
    private final Method method;
    private final BeanFactory beans;
    private final Map<String, Integer> positions = new HashMap<>();
    private final List<String> beanNames = new ArrayList<>();
    private final boolean hasRequest;
    private boolean needsArguments;

    private Spel(String text, Method method, boolean handler, BeanFactory beans) {
        this.expression = new SpelExpressionParser().parseRaw(text);
        this.method = method;
        this.beans = beans;
        String[] names = NAMES.getParameterNames(method);
        for (int i = 0; i < method.getParameterCount(); i++) {
            positions.put("p" + i, i);
            positions.put("a" + i, i);
        }
        for (int i = 0; names != null && i < names.length; i++) {
            positions.put(names[i], i);
        }
        this.hasRequest = handler && !positions.containsKey(REQUEST);
        SpelNode root = expression.getAST();
        if (root instanceof PropertyOrFieldReference
                || (root instanceof CompoundExpression && root.getChild(0) instanceof PropertyOrFieldReference)) {
            throw new IllegalArgumentException(
                    "\"" + text + "\" needs a # before a parameter, or single quotes around a text");
        }
        check(root);
    }

    /** Returns null for an empty text. */
    public static @Nullable Spel parse(String text, Method method, boolean handler, BeanFactory beans) {
        return text.isEmpty() ? null : new Spel(text, method, handler, beans);
    }

    public @Nullable String missingBean() {
        return beanNames.stream()
                .filter(name -> !beans.containsBean(name))
                .findAny()
                .orElse(null);
    }

    public boolean needsArguments() {
        return needsArguments;
    }

    public @Nullable Object evaluate(@Nullable Object[] arguments, @Nullable Object request) {
        return requirePresent(expression.getValue(contextOf(arguments, request)));
    }

    private EvaluationContext contextOf(@Nullable Object[] arguments, @Nullable Object request) {
        StandardEvaluationContext context = new StandardEvaluationContext();
        context.setBeanResolver(new BeanFactoryResolver(beans));
        if (needsArguments) {
            positions.forEach((name, position) -> context.setVariable(name, arguments[position]));
        }
        if (hasRequest) {
            context.setVariable(REQUEST, request);
        }
        return context;
    }

    /** The value as a key or a part of a scope. */
    public @Nullable String text(@Nullable Object[] arguments, @Nullable Object request) {
        return textOf(identifier(arguments, request));
    }

    /** The value that {@link #text} spells out. */
    public @Nullable Object identifier(@Nullable Object[] arguments, @Nullable Object request) {
        EvaluationContext context = contextOf(arguments, request);
        Object value =
                SpeltNull.isIn(expression.getAST(), new ExpressionState(context)) ? null : expression.getValue(context);
        return requirePresent(value instanceof Optional<?> optional ? optional.orElse(null) : value);
    }

    /** A {@code Mono} has the same text whatever it goes on to give, so all callers would share it. */
    private @Nullable Object requirePresent(@Nullable Object value) {
        if (value != null && !(value instanceof String) && Types.is(value, "org.reactivestreams.Publisher")) {
            throw new IllegalStateException(
                    "\"" + expression.getExpressionString()
                            + "\" gave a publisher, which has no value yet. Name a parameter that has the value, such as a Principal.");
        }
        return value;
    }

    public @Nullable String textOf(@Nullable Object value) {
        if (value instanceof byte[] bytes) {
            // Kafka's headers are bytes. Decoding them could make two of them equal.
            return new String(bytes, ISO_8859_1);
        }
        if (value instanceof Principal principal) {
            return principal.getName();
        }
        if (value != null
                && requireNonNull(ReflectionUtils.findMethod(value.getClass(), "toString"))
                                .getDeclaringClass()
                        == Object.class) {
            throw new IllegalStateException("\"" + expression.getExpressionString() + "\" gave a "
                    + value.getClass().getName() + ", whose text would differ for every retry");
        }
        return value == null ? null : value.toString();
    }

    private void check(SpelNode node) {
        if (node instanceof BeanReference) {
            beanNames.add(nameOf(node).replace("'", ""));
        } else if (node instanceof VariableReference) {
            String name = nameOf(node);
            needsArguments |= positions.containsKey(name);
            if (!positions.containsKey(name) && !name.equals("this") && !(hasRequest && name.equals(REQUEST))) {
                throw new IllegalArgumentException("#" + name + " is not a parameter"
                        + (NAMES.getParameterNames(method) == null ? ". Compile with -parameters, or write #p0" : ""));
            }
        } else if (node instanceof CompoundExpression
                && node.getChild(0) instanceof VariableReference
                && node.getChild(1) instanceof PropertyOrFieldReference property) {
            Integer position = positions.get(nameOf(node.getChild(0)));
            if (position != null) {
                checkProperty(method.getParameterTypes()[position], property.getName());
            }
        }
        for (int i = 0; i < node.getChildCount(); i++) {
            check(node.getChild(i));
        }
    }

    /** Of an abstract type, the actual argument may have more. */
    private void checkProperty(Class<?> type, String name) {
        if (type != Object.class
                && !Modifier.isAbstract(type.getModifiers())
                && isOutOfReach(ReflectionUtils.findField(type, name))
                && KotlinClass.getterOf(type, name).isEmpty()
                && Stream.of(
                                name,
                                "get" + StringUtils.capitalize(name),
                                "get" + name,
                                "is" + StringUtils.capitalize(name))
                        .allMatch(getter -> isOutOfReach(ReflectionUtils.findMethod(type, getter)))) {
            throw new IllegalArgumentException(type.getSimpleName() + " has no property \"" + name + "\""
                    + (method.getName().contains("-")
                            ? ". A value class arrives as its content, so leave its property out"
                            : ""));
        }
    }

    /** As a String's own {@code value} is. */
    private static boolean isOutOfReach(@Nullable Member member) {
        return member == null
                || (!Modifier.isPublic(member.getModifiers())
                        && member.getDeclaringClass().getClassLoader() == null);
    }

    private static String nameOf(SpelNode variable) {
        return variable.toStringAST().substring(1);
    }
}
