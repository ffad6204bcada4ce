package dev.onceguard.spring.internal.json;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JavaType;
import dev.onceguard.spring.internal.Types;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.MethodParameter;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedMethod;
import org.springframework.core.annotation.MergedAnnotations;

/** Which of a method's parameters belong to its request, and not to one delivery, to the caller or to a framework. */
final class Parameters {

    private static final String HTTP_HEADER = "org.springframework.web.bind.annotation.RequestHeader";

    /** Each mark of a parameter that is sent under a name, and which of those names count. */
    private static final Map<String, Predicate<String>> NAMED = Map.of(
            HTTP_HEADER,
            Headers::counts,
            "org.springframework.web.bind.annotation.CookieValue",
            Headers::countsAsCookie,
            "org.springframework.messaging.handler.annotation.Header",
            Headers::countsInMessage);

    private static final Set<String> LEFT_OUT = Set.of(
            "java.security.Principal",
            "jakarta.jms.Session",
            "jakarta.servlet.ServletRequest",
            "jakarta.servlet.ServletResponse",
            "jakarta.servlet.http.HttpSession",
            "kotlin.coroutines.Continuation",
            "org.apache.kafka.clients.consumer.Consumer",
            "org.springframework.amqp.core.MessageProperties",
            "org.springframework.http.HttpHeaders",
            "org.springframework.http.server.reactive.ServerHttpRequest",
            "org.springframework.http.server.reactive.ServerHttpResponse",
            "org.springframework.kafka.listener.adapter.ConsumerRecordMetadata",
            "org.springframework.kafka.support.Acknowledgment",
            "org.springframework.messaging.MessageHeaders",
            "org.springframework.messaging.support.MessageHeaderAccessor",
            "org.springframework.security.web.csrf.CsrfToken",
            "org.springframework.ui.Model",
            "org.springframework.ui.ModelMap",
            "org.springframework.validation.Errors",
            "org.springframework.web.bind.support.SessionStatus",
            "org.springframework.web.context.request.WebRequest",
            "org.springframework.web.server.ServerWebExchange",
            "org.springframework.web.server.WebSession",
            "org.springframework.web.util.UriBuilder");

    private static final List<String> MARKS_LEFT_OUT = List.of(
            "org.springframework.messaging.handler.annotation.Headers",
            "org.springframework.security.core.annotation.AuthenticationPrincipal",
            "org.springframework.security.core.annotation.CurrentSecurityContext",
            "org.springframework.security.oauth2.client.annotation.RegisteredOAuth2AuthorizedClient");

    private record Counted(int position, String name, JavaType declared, boolean allHeaders) {}

    private final List<Counted> counted = new ArrayList<>();

    Parameters(Method method, Class<?> beanType, UnaryOperator<String> placeholders) {
        int others = 0;
        for (MethodParameter parameter : new AnnotatedMethod(method).getMethodParameters()) {
            parameter.initParameterNameDiscovery(new DefaultParameterNameDiscoverer());
            MergedAnnotations marks = MergedAnnotations.from(parameter.getParameterAnnotations());
            int position = parameter.getParameterIndex();
            JavaType declared = Declared.of(ResolvableType.forMethodParameter(method, position, beanType));
            boolean leftOut = Types.isAny(parameter.getParameterType(), LEFT_OUT);
            String mark =
                    NAMED.keySet().stream().filter(marks::isPresent).findAny().orElse(null);
            if (HTTP_HEADER.equals(mark) && (leftOut || declared.isMapLikeType())) {
                counted.add(new Counted(position, "headers", Declared.ANYTHING, true));
            } else if (mark != null) {
                String given = placeholders.apply(marks.get(mark).getString("name"));
                String name = given.isEmpty() ? String.valueOf(parameter.getParameterName()) : given;
                if (!leftOut && requireNonNull(NAMED.get(mark)).test(name)) {
                    counted.add(new Counted(position, "named " + name.toLowerCase(Locale.ROOT), declared, false));
                }
            } else if (!leftOut && MARKS_LEFT_OUT.stream().noneMatch(marks::isPresent)) {
                counted.add(new Counted(position, "argument " + others++, declared, false));
            }
        }
        counted.sort(Comparator.comparing(Counted::name));
    }

    List<JavaType> types() {
        return counted.stream().map(Counted::declared).toList();
    }

    List<Part> of(@Nullable Object[] arguments) {
        List<Part> parts = new ArrayList<>();
        for (Counted each : counted) {
            Object value = arguments[each.position()];
            value = value != null && each.allHeaders() ? Headers.counted(value) : value;
            parts.add(new Part(each.name(), Optional.empty().equals(value) ? null : value, each.declared()));
        }
        return parts;
    }
}
