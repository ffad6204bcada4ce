package dev.onceguard.spring.internal.web;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.spring.internal.json.Headers;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.MethodParameter;
import org.springframework.core.annotation.AnnotatedMethod;
import org.springframework.http.HttpHeaders;
import org.springframework.web.bind.annotation.CookieValue;
import org.springframework.web.bind.annotation.RequestHeader;

/** The headers and cookies that a controller's method declares, as a part of its requests' fingerprints. */
public final class DeclaredHeaders {

    private final Set<String> headers = new TreeSet<>();
    private final Set<String> cookies = new TreeSet<>();
    private boolean takesAll;

    public DeclaredHeaders(Method method, UnaryOperator<String> placeholders) {
        for (MethodParameter parameter : new AnnotatedMethod(method).getMethodParameters()) {
            parameter.initParameterNameDiscovery(new DefaultParameterNameDiscoverer());
            RequestHeader header = parameter.getParameterAnnotation(RequestHeader.class);
            CookieValue cookie = parameter.getParameterAnnotation(CookieValue.class);
            Class<?> type = parameter.getParameterType();
            if (header != null && (Map.class.isAssignableFrom(type) || HttpHeaders.class.isAssignableFrom(type))) {
                takesAll = true;
            } else if (header != null) {
                headers.add(placeholders.apply(nameOf(parameter, header.name())).toLowerCase(Locale.ROOT));
            } else if (cookie != null) {
                cookies.add(placeholders.apply(nameOf(parameter, cookie.name())));
            }
        }
        headers.removeIf(name -> !Headers.counts(name));
        cookies.removeIf(name -> !Headers.countsAsCookie(name));
    }

    public boolean isEmpty() {
        return !takesAll && headers.isEmpty() && cookies.isEmpty();
    }

    /**
     * One that is absent adds nothing, so a method can gain an optional header between a request and its retry.
     *
     * @param sent the request's headers, in a map that ignores case
     */
    public PayloadFingerprint fingerprint(Map<String, List<String>> sent, Function<String, List<String>> cookieValues) {
        Set<String> names = new TreeSet<>(headers);
        if (takesAll) {
            sent.keySet().stream()
                    .map(name -> name.toLowerCase(Locale.ROOT))
                    .filter(Headers::countsAmongAll)
                    .forEach(names::add);
        }
        PayloadFingerprint all = PayloadFingerprint.of("headers");
        for (String name : names) {
            for (String value : sent.getOrDefault(name, List.of())) {
                String counted = name.equals("content-type") ? value.replaceFirst("(?i)boundary=[^;]*", "") : value;
                all = all.and(PayloadFingerprint.of("header", name, counted));
            }
        }
        for (String name : cookies) {
            for (String value : cookieValues.apply(name)) {
                all = all.and(PayloadFingerprint.of("cookie", name, value));
            }
        }
        return all;
    }

    private static String nameOf(MethodParameter parameter, String declared) {
        return declared.isEmpty() ? String.valueOf(parameter.getParameterName()) : declared;
    }
}
