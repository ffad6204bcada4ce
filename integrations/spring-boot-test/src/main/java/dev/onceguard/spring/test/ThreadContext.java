package dev.onceguard.spring.test;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.context.i18n.LocaleContext;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.test.context.TestSecurityContextHolder;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** What Spring has bound to the test's thread. Each library has a class of its own here, since it may be absent. */
final class ThreadContext {

    private ThreadContext() {}

    /** Returns the tasks that bind the same to another thread. */
    static List<Runnable> capture() {
        List<Runnable> tasks = new ArrayList<>();
        LocaleContext locale = LocaleContextHolder.getLocaleContext();
        tasks.add(() -> LocaleContextHolder.setLocaleContext(locale));
        if (CheckedTests.isPresent("org.springframework.security.core.context.SecurityContextHolder")) {
            tasks.add(User.capture());
        }
        if (CheckedTests.isPresent("org.springframework.web.servlet.DispatcherServlet")) {
            tasks.add(Request.capture());
        }
        return tasks;
    }

    private static final class User {

        static Runnable capture() {
            Authentication bound = SecurityContextHolder.getContext().getAuthentication();
            // An earlier request of the test's has cleared the first holder.
            Authentication user = bound == null
                            && CheckedTests.isPresent(
                                    "org.springframework.security.test.context.TestSecurityContextHolder")
                    ? TestSecurityContextHolder.getContext().getAuthentication()
                    : bound;
            return () -> {
                SecurityContext own = SecurityContextHolder.createEmptyContext();
                own.setAuthentication(user);
                SecurityContextHolder.setContext(own);
            };
        }
    }

    /** The test's mock request with attributes of its own, since request-scoped beans do not outlive a crash. */
    private static final class Request extends HttpServletRequestWrapper {

        private final Map<String, @Nullable Object> attributes = new HashMap<>();

        Request(HttpServletRequest request) {
            super(request);
        }

        static Runnable capture() {
            return RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current
                    ? () -> RequestContextHolder.setRequestAttributes(
                            new ServletRequestAttributes(new Request(current.getRequest()), current.getResponse()))
                    : () -> {};
        }

        @Override
        public @Nullable Object getAttribute(String name) {
            return attributes.containsKey(name) ? attributes.get(name) : super.getAttribute(name);
        }

        @Override
        public void setAttribute(String name, @Nullable Object value) {
            attributes.put(name, value);
        }

        @Override
        public void removeAttribute(String name) {
            attributes.put(name, null);
        }
    }
}
