package dev.onceguard.spring.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.json.JsonFingerprint;
import dev.onceguard.spring.internal.Types;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.annotation.AnnotatedMethod;

/** Fingerprints as the first release took them: of what the mapper writes. Records have them, so nothing here may change. */
public final class ReleasedFingerprints {

    private static final JsonFingerprint FINGERPRINTS = JsonFingerprint.create();

    /** For a payload that the first release refused, and so has no record of. */
    private static final PayloadFingerprint NEVER_STORED = PayloadFingerprint.of("no former fingerprint");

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

    public ReleasedFingerprints(Method method, Json json) {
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

    public PayloadFingerprint ofArguments(@Nullable Object[] arguments) {
        return orNone(() -> {
            PayloadFingerprint all = PayloadFingerprint.of("arguments");
            for (int position : counted) {
                all = all.and(written(contentOf(arguments[position])));
            }
            return all;
        });
    }

    /** Of the value of a {@code fingerprint} expression. */
    public PayloadFingerprint ofValue(@Nullable Object value) {
        return orNone(() -> written(value));
    }

    /** Whether the mapper's text says all that there is to this value. */
    public static boolean isRightFor(@Nullable Object value) {
        return value == null || value instanceof String;
    }

    private PayloadFingerprint written(@Nullable Object value) throws Exception {
        return FINGERPRINTS.of(value == null ? "null".getBytes(UTF_8) : json.write(value));
    }

    private static PayloadFingerprint orNone(Callable<PayloadFingerprint> fingerprint) {
        try {
            return fingerprint.call();
        } catch (Exception | StackOverflowError e) {
            return NEVER_STORED;
        }
    }

    private static @Nullable Object contentOf(@Nullable Object argument) {
        if (argument == null) {
            return null;
        }
        if (argument instanceof List<?> batch) {
            return batch.stream().map(ReleasedFingerprints::contentOf).toList();
        }
        for (Map.Entry<String, String> envelope : ENVELOPES.entrySet()) {
            if (Types.is(argument, envelope.getKey())) {
                return Types.call(argument, envelope.getKey(), envelope.getValue());
            }
        }
        if (Types.is(argument, "kotlin.coroutines.Continuation")) {
            throw new IllegalArgumentException("The state of a coroutine, which no retry has");
        }
        if (Types.is(argument, JMS + "Message")) {
            throw new IllegalArgumentException("Not a text message");
        }
        return argument instanceof Optional<?> optional ? optional.orElse(null) : argument;
    }
}
