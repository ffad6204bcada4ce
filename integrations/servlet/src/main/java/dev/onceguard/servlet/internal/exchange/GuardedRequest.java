package dev.onceguard.servlet.internal.exchange;

import dev.onceguard.servlet.internal.Containers;
import dev.onceguard.servlet.internal.request.RequestBody;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import org.jspecify.annotations.Nullable;

/** Keeps the buffered body and the recording, where there are any, in place when a request goes asynchronous. */
public final class GuardedRequest extends HttpServletRequestWrapper {

    private final @Nullable RequestBody body;
    final HttpServletResponse response;
    private final ServletRequestWrapper innermost;
    private volatile @Nullable Exchange exchange;

    public GuardedRequest(HttpServletRequest request, @Nullable RequestBody body, HttpServletResponse response) {
        super(body == null ? request : body.openFor(request));
        this.body = body;
        this.response = response;
        this.innermost = body == null ? this : (ServletRequestWrapper) getRequest();
    }

    void belongsTo(@Nullable Exchange exchange) {
        this.exchange = exchange;
    }

    /** The container would go on with its own request and response, past every filter's wrappers. So does this, but for its own. */
    @Override
    public AsyncContext startAsync() {
        ServletRequest bareRequest = this;
        while (bareRequest instanceof ServletRequestWrapper wrapper) {
            bareRequest = wrapper.getRequest();
        }
        HttpServletResponse bare = (HttpServletResponse) Containers.bare(response);
        GuardedRequest request = bareRequest.equals(innermost.getRequest())
                ? this
                : new GuardedRequest((HttpServletRequest) bareRequest, body, bare);
        request.belongsTo(exchange);
        return startAsync(request, exchange == null ? bare : exchange.recordingOver(bare, request));
    }

    @Override
    public AsyncContext startAsync(ServletRequest request, ServletResponse supplied) {
        AsyncContext context = super.startAsync(request, supplied);
        if (body != null) {
            body.wentAsync(context);
        }
        return exchange == null ? context : exchange.wentAsync(context, supplied);
    }

    @Override
    public AsyncContext getAsyncContext() {
        AsyncContext context = super.getAsyncContext();
        // Spring's mock request gives null where a container throws.
        return exchange == null || context == null ? context : exchange.wrap(context);
    }
}
