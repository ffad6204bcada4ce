package dev.onceguard.spring;

import dev.onceguard.PayloadFingerprint;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.core.MethodParameter;
import org.springframework.core.annotation.AnnotatedMethod;

/** Takes the fingerprint of a call's arguments, leaving out what belongs to one delivery or to a framework. */
final class Arguments {

    private static final String ACKNOWLEDGMENT = "org.springframework.kafka.support.Acknowledgment";
    private static final String JMS = "jakarta.jms.";

    private static final Set<String> LEFT_OUT = Set.of(
            ACKNOWLEDGMENT,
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

    Arguments(Method method, Json json) {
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

    /** A listener that acknowledges by hand does not run for a duplicate, which would then come again for ever. */
    static void acknowledge(@Nullable Object[] arguments) {
        for (Object argument : arguments) {
            if (argument != null && Types.is(argument, ACKNOWLEDGMENT)) {
                Types.call(argument, ACKNOWLEDGMENT, "acknowledge");
            }
        }
    }

    /** Puts a watcher in place of an acknowledgment, and returns whether the listener has asked for a redelivery. */
    static BooleanSupplier watchForNack(@Nullable Object[] arguments) {
        AtomicBoolean nacked = new AtomicBoolean();
        for (int i = 0; i < arguments.length; i++) {
            Object argument = arguments[i];
            if (argument != null && Types.is(argument, ACKNOWLEDGMENT)) {
                ProxyFactory watcher = new ProxyFactory(argument);
                watcher.addAdvice((MethodInterceptor) call -> {
                    nacked.compareAndSet(false, call.getMethod().getName().equals("nack"));
                    return call.proceed();
                });
                arguments[i] = watcher.getProxy(argument.getClass().getClassLoader());
            }
        }
        return nacked::get;
    }

    PayloadFingerprint fingerprint(@Nullable Object[] arguments) {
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
