package dev.onceguard.servlet;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import org.jspecify.annotations.Nullable;

/** Keeps the buffered body, and the recording if there is one, in place when a request goes asynchronous. */
final class GuardedRequest extends HttpServletRequestWrapper {

    private final BufferedRequest buffered;
    private final RequestBody body;
    private final HttpServletResponse response;
    private final @Nullable Exchange exchange;

    GuardedRequest(
            BufferedRequest buffered, RequestBody body, HttpServletResponse response, @Nullable Exchange exchange) {
        super(buffered);
        this.buffered = buffered;
        this.body = body;
        this.response = response;
        this.exchange = exchange;
    }

    /** The container would go on with its own request and response, past every filter's wrappers. So does this, but for its own. */
    @Override
    public AsyncContext startAsync() {
        ServletRequest bareRequest = buffered;
        while (bareRequest instanceof ServletRequestWrapper wrapper) {
            bareRequest = wrapper.getRequest();
        }
        HttpServletResponse bare = (HttpServletResponse) Containers.bare(response);
        HttpServletRequest request = bareRequest.equals(buffered.getRequest())
                ? this
                : new GuardedRequest(body.openFor((HttpServletRequest) bareRequest), body, bare, exchange);
        return startAsync(request, exchange == null ? bare : exchange.recordingOver(bare, request));
    }

    @Override
    public AsyncContext startAsync(ServletRequest request, ServletResponse supplied) {
        AsyncContext context = super.startAsync(request, supplied);
        body.lifetime().wentAsync(context);
        return exchange == null ? context : exchange.wentAsync(context, supplied);
    }

    @Override
    public AsyncContext getAsyncContext() {
        AsyncContext context = super.getAsyncContext();
        // Spring's mock request gives null where a container throws.
        return exchange == null || context == null ? context : exchange.wrap(context);
    }
}
