package dev.onceguard.servlet.internal.exchange;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import java.io.IOException;

/** Has the response recorded before {@link #complete} sends its end. */
record GuardedAsyncContext(AsyncContext context, Exchange exchange) implements AsyncContext {

    @Override
    public void complete() {
        if (exchange.work().outlivedItsRequest()) {
            // The container's exception would hide the task's own, from a finally block.
            exchange.work().answersLate();
            return;
        }
        exchange.completing();
        context.complete();
    }

    @Override
    public ServletRequest getRequest() {
        return context.getRequest();
    }

    @Override
    public ServletResponse getResponse() {
        return context.getResponse();
    }

    @Override
    public boolean hasOriginalRequestAndResponse() {
        return context.hasOriginalRequestAndResponse();
    }

    @Override
    public void dispatch() {
        exchange.resumed();
        context.dispatch();
    }

    @Override
    public void dispatch(String path) {
        exchange.resumed();
        context.dispatch(path);
    }

    @Override
    public void dispatch(ServletContext servletContext, String path) {
        exchange.resumed();
        context.dispatch(servletContext, path);
    }

    @Override
    public void start(Runnable task) {
        context.start(exchange.work().watch(task));
    }

    @Override
    public void addListener(AsyncListener listener) {
        context.addListener(new Relay(listener, exchange));
    }

    @Override
    public void addListener(AsyncListener listener, ServletRequest request, ServletResponse response) {
        context.addListener(new Relay(listener, exchange), request, response);
    }

    @Override
    public <T extends AsyncListener> T createListener(Class<T> type) throws ServletException {
        return context.createListener(type);
    }

    @Override
    public void setTimeout(long timeout) {
        context.setTimeout(timeout);
    }

    @Override
    public long getTimeout() {
        return context.getTimeout();
    }

    /** A listener may complete the context that it finds in an event. */
    private record Relay(AsyncListener listener, Exchange exchange) implements AsyncListener {

        @Override
        public void onComplete(AsyncEvent event) throws IOException {
            listener.onComplete(guarded(event));
        }

        @Override
        public void onTimeout(AsyncEvent event) throws IOException {
            listener.onTimeout(guarded(event));
        }

        @Override
        public void onError(AsyncEvent event) throws IOException {
            listener.onError(guarded(event));
        }

        @Override
        public void onStartAsync(AsyncEvent event) throws IOException {
            listener.onStartAsync(guarded(event));
        }

        private AsyncEvent guarded(AsyncEvent event) {
            return new AsyncEvent(
                    exchange.wrap(event.getAsyncContext()),
                    event.getSuppliedRequest(),
                    event.getSuppliedResponse(),
                    event.getThrowable());
        }
    }
}
