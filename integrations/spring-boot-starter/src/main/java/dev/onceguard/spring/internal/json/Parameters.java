package dev.onceguard.spring.internal.json;

import com.fasterxml.jackson.databind.JavaType;
import dev.onceguard.spring.internal.Types;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.MethodParameter;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedMethod;
import org.springframework.core.annotation.MergedAnnotations;

/** Which of a method's parameters belong to its request, and not to one delivery, to the caller or to a framework. */
final class Parameters {

    private static final String HTTP_HEADER = "org.springframework.web.bind.annotation.RequestHeader";
    private static final String MESSAGE_HEADER = "org.springframework.messaging.handler.annotation.Header";

    private static final Set<String> LEFT_OUT = Set.of(
            "java.security.Principal",
            "jakarta.jms.Session",
            "jakarta.servlet.ServletRequest",
            "jakarta.servlet.ServletResponse",
            "jakarta.servlet.http.HttpSession",
            "org.apache.kafka.clients.consumer.Consumer",
            "org.springframework.amqp.core.MessageProperties",
            "org.springframework.http.HttpHeaders",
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
            "org.springframework.web.util.UriBuilder");

    private static final List<String> MARKS_LEFT_OUT = List.of(
            "org.springframework.messaging.handler.annotation.Headers",
            "org.springframework.security.core.annotation.AuthenticationPrincipal",
            "org.springframework.security.core.annotation.CurrentSecurityContext",
            "org.springframework.security.oauth2.client.annotation.RegisteredOAuth2AuthorizedClient",
            "org.springframework.web.bind.annotation.CookieValue");

    private record Counted(int position, String name, JavaType declared, boolean allHeaders) {}

    private final List<Counted> counted = new ArrayList<>();

    Parameters(Method method, Class<?> beanType) {
        int others = 0;
        for (MethodParameter parameter : new AnnotatedMethod(method).getMethodParameters()) {
            parameter.initParameterNameDiscovery(new DefaultParameterNameDiscoverer());
            MergedAnnotations marks = MergedAnnotations.from(parameter.getParameterAnnotations());
            int position = parameter.getParameterIndex();
            JavaType declared = Declared.of(ResolvableType.forMethodParameter(method, position, beanType));
            boolean leftOut = Types.isAny(parameter.getParameterType(), LEFT_OUT);
            boolean http = marks.isPresent(HTTP_HEADER);
            if (http && (leftOut || declared.isMapLikeType())) {
                counted.add(new Counted(position, "headers", Declared.ANYTHING, true));
            } else if (leftOut || MARKS_LEFT_OUT.stream().anyMatch(marks::isPresent)) {
                continue;
            } else if (http || marks.isPresent(MESSAGE_HEADER)) {
                String name = marks.get(http ? HTTP_HEADER : MESSAGE_HEADER).getString("name");
                name = name.isEmpty() ? String.valueOf(parameter.getParameterName()) : name;
                if (http ? Headers.counts(name) : Headers.countsInMessage(name)) {
                    counted.add(new Counted(position, "header " + name.toLowerCase(Locale.ROOT), declared, false));
                }
            } else {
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
