package dev.onceguard.spring.internal.json;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.spring.internal.Types;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.annotation.AnnotatedMethod;

/** Takes the fingerprint of a call's arguments, leaving out what belongs to one delivery or to a framework. */
public final class Arguments {

    private static final String JMS = "jakarta.jms.";

    private static final Set<String> LEFT_OUT = Set.of(
            "org.springframework.kafka.support.Acknowledgment",
            "java.security.Principal",
            "jakarta.servlet.ServletRequest",
            "jakarta.servlet.ServletResponse",
            "jakarta.servlet.http.HttpSession",
            "jakarta.jms.Session",
            "org.apache.kafka.clients.consumer.Consumer",
            "org.springframework.http.HttpHeaders",
            "org.springframework.kafka.listener.adapter.ConsumerRecordMetadata",
            "org.springframework.messaging.MessageHeaders",
            "org.springframework.messaging.support.MessageHeaderAccessor",
            "org.springframework.ui.Model",
            "org.springframework.validation.Errors",
            "org.springframework.web.context.request.WebRequest",
            "org.springframework.web.util.UriBuilder");

    private static final Set<String> MARKS_LEFT_OUT =
            Set.of("Header", "Headers", "RequestHeader", "CookieValue", "AuthenticationPrincipal");

    /** Each envelope, and the method that opens it. */
    private static final Map<String, String> ENVELOPES = Map.of(
            "org.apache.kafka.clients.consumer.ConsumerRecord",
            "value",
            "org.springframework.messaging.Message",
            "getPayload",
            "org.springframework.amqp.core.Message",
            "getBody",
            "org.springframework.http.HttpEntity",
            "getBody",
            "org.springframework.web.multipart.MultipartFile",
            "getBytes",
            JMS + "TextMessage",
            "getText");

    private final List<Integer> counted;
    private final Json json;

    public Arguments(Method method, Json json) {
        this.json = json;
        this.counted = Stream.of(new AnnotatedMethod(method).getMethodParameters())
                .filter(parameter -> !Types.isAny(parameter.getParameterType(), LEFT_OUT))
                .filter(parameter -> Stream.of(parameter.getParameterAnnotations())
                        .map(mark -> mark.annotationType())
                        .noneMatch(mark -> mark.getName().startsWith("org.springframework.")
                                && MARKS_LEFT_OUT.contains(mark.getSimpleName())))
                .map(MethodParameter::getParameterIndex)
                .toList();
    }

    public PayloadFingerprint fingerprint(@Nullable Object[] arguments) {
        PayloadFingerprint all = PayloadFingerprint.of("arguments");
        for (int position : counted) {
            all = all.and(json.fingerprint(contentOf(arguments[position])));
        }
        return all;
    }

    private static @Nullable Object contentOf(@Nullable Object argument) {
        if (argument == null) {
            return null;
        }
        if (argument instanceof List<?> batch) {
            return batch.stream().map(Arguments::contentOf).toList();
        }
        for (Map.Entry<String, String> envelope : ENVELOPES.entrySet()) {
            if (Types.is(argument, envelope.getKey())) {
                return Types.call(argument, envelope.getKey(), envelope.getValue());
            }
        }
        if (Types.is(argument, JMS + "Message")) {
            throw new IllegalArgumentException(
                    "Only a text message can be compared as it is. Take the payload as the parameter, or set the annotation's fingerprint.");
        }
        return argument instanceof Optional<?> optional ? optional.orElse(null) : argument;
    }
}
