package dev.onceguard.spring.internal.outbox;

import jakarta.servlet.http.HttpServletResponse;
import java.util.UUID;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** What the calling thread's HTTP client is told. It needs Spring's web module and the servlet API. */
final class HttpAnswer {

    private HttpAnswer() {}

    /** Runs one of the tasks once the request is handled. Returns false, and runs none, if the thread has no request. */
    static boolean await(Runnable after4xx, Runnable otherwise) {
        if (!(RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current)) {
            return false;
        }
        HttpServletResponse response = current.getResponse();
        if (response == null) {
            return false;
        }
        current.registerDestructionCallback(
                UUID.randomUUID().toString(),
                () -> (response.getStatus() / 100 == 4 ? after4xx : otherwise).run(),
                RequestAttributes.SCOPE_REQUEST);
        return true;
    }
}
