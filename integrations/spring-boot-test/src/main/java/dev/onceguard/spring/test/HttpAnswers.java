package dev.onceguard.spring.test;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.asyncDispatch;

import dev.onceguard.testkit.internal.check.Answers;
import dev.onceguard.testkit.internal.check.Subject;
import dev.onceguard.testkit.internal.handle.Handles;
import jakarta.servlet.ServletException;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.Base64;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.mock.web.MockHttpServletResponse;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.MvcResult;
import org.springframework.test.web.servlet.ResultActions;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.test.web.servlet.assertj.MvcTestResult;
import org.springframework.util.ReflectionUtils;

/** Reads what MockMvc returns as a client would. There is one for each check. */
final class HttpAnswers implements Subject.Call {

    private static final boolean HAS_ASSERTJ = CheckedTests.isPresent("org.assertj.core.api.AssertProvider");

    private final Subject.Call call;
    private final ApplicationContext context;
    private final AtomicBoolean isCleanRun = new AtomicBoolean(true);

    HttpAnswers(Subject.Call call, ApplicationContext context) {
        this.call = call;
        this.context = context;
    }

    @Override
    public @Nullable Object on(Handles node) throws Throwable {
        boolean clean = isCleanRun.getAndSet(false);
        Object returned;
        try {
            returned = responseIn(call.on(node), node);
        } catch (ServletException e) {
            throw e.getCause() != null ? e.getCause() : e;
        }
        if (!(returned instanceof MockHttpServletResponse response)) {
            return returned;
        }
        int status = response.getStatus();
        String location = response.getHeader("Location");
        boolean toLogin = status == 302 && location != null && location.matches(".*/(login|oauth2/authorization/.*)");
        if (clean && (status / 100 == 4 || toLogin)) {
            throw node.misuse(("With no fault the request is refused with HTTP " + status
                            + ", which would pass and show nothing. "
                            + hintFor(status)
                            + " To check a refusal, return its status and body in place of the response. "
                            + textOf(response))
                    .strip());
        }
        Answers.requireFinal(status, null);
        return (status + (location == null ? "" : " Location: " + location) + " " + textOf(response)).strip();
    }

    private static String hintFor(int status) {
        return switch (status) {
            case 302, 401, 403 ->
                "Sign in, as with @WithMockUser, and send the request with(csrf()) if it needs a token.";
            case 404, 405 -> "Correct its path and method, or let setUp() create what it names.";
            case 409, 410, 422 -> "Use a key that no other test has used, and let setUp() undo what they did.";
            default -> "Correct its body and its headers, such as Idempotency-Key and Content-Type.";
        };
    }

    private static String textOf(MockHttpServletResponse response) {
        byte[] body = response.getContentAsByteArray();
        String text = new String(body, UTF_8);
        return Arrays.equals(text.getBytes(UTF_8), body)
                ? text
                : Base64.getEncoder().encodeToString(body);
    }

    /** Returns anything that is not MockMvc's as it is. */
    private @Nullable Object responseIn(@Nullable Object returned, Handles node) throws Exception {
        Object result = HAS_ASSERTJ ? Tester.resultIn(returned) : returned;
        MvcResult exchange = result instanceof ResultActions actions
                ? actions.andReturn()
                : result instanceof MvcResult own ? own : null;
        if (exchange == null) {
            return result;
        }
        // The application's own log of it is dropped.
        Exception handled = exchange.getResolvedException();
        if (handled != null && exchange.getResponse().getStatus() >= 500) {
            Answers.requireFinal(exchange.getResponse().getStatus(), handled);
        }
        return exchange.getRequest().isAsyncStarted()
                ? responseIn(senderOf(requireNonNull(result), node).perform(asyncDispatch(exchange)), node)
                : exchange.getResponse();
    }

    /** The dispatch has to pass the same filters. MockMvc's actions are an inner class of it. */
    private MockMvc senderOf(Object result, Handles node) throws IllegalAccessException {
        Field outer = ReflectionUtils.findField(result.getClass(), null, MockMvc.class);
        MockMvc sender = outer != null && outer.trySetAccessible()
                ? (MockMvc) outer.get(result)
                : context.getBeanProvider(MockMvc.class).getIfUnique();
        if (sender == null) {
            throw node.misuse(
                    "The request goes on asynchronously. Return what perform() does, and the check dispatches it.");
        }
        return sender;
    }

    /** Its types need AssertJ. */
    private static final class Tester {

        static @Nullable Object resultIn(@Nullable Object returned) throws Exception {
            Object sent = returned instanceof MockMvcTester.MockMvcRequestBuilder request
                    ? request.exchange()
                    : returned instanceof MockMvcTester.MockMultipartMvcRequestBuilder upload
                            ? upload.exchange()
                            : returned;
            if (!(sent instanceof MvcTestResult result)) {
                return sent;
            }
            Exception thrown = result.getUnresolvedException();
            if (thrown != null) {
                throw thrown;
            }
            return result.getMvcResult();
        }
    }
}
