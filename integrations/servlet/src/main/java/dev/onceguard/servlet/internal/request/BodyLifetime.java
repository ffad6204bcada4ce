package dev.onceguard.servlet.internal.request;

import dev.onceguard.http.internal.body.Spool;
import dev.onceguard.internal.Log;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ServletRequest;
import java.util.concurrent.atomic.AtomicBoolean;

/** Frees a request's body when the request ends: as the filter returns, or else when its asynchronous work is complete. */
public final class BodyLifetime implements AsyncListener {

    private final Spool content;
    private final AtomicBoolean listening = new AtomicBoolean();

    BodyLifetime(Spool content) {
        this.content = content;
    }

    /** Told at once, since a request no longer says that it is asynchronous after a call of dispatch(). */
    public void wentAsync(AsyncContext context) {
        if (!content.isSmall() && listening.compareAndSet(false, true)) {
            context.addListener(this);
        }
    }

    public void filterReturns(ServletRequest request) {
        if (content.isSmall() || listening.get()) {
            return;
        }
        if (request.isAsyncStarted()) {
            try {
                wentAsync(request.getAsyncContext());
                return;
            } catch (IllegalStateException e) {
                Log.write(System.Logger.Level.DEBUG, "The request has ended meanwhile", e);
            }
        }
        content.close();
    }

    /** It follows a timeout and an error too, after the listeners and error pages that may still read the body. */
    @Override
    public void onComplete(AsyncEvent event) {
        content.close();
    }

    /** A container forgets its listeners with each new cycle. */
    @Override
    public void onStartAsync(AsyncEvent event) {
        event.getAsyncContext().addListener(this);
    }

    @Override
    public void onTimeout(AsyncEvent event) {}

    @Override
    public void onError(AsyncEvent event) {}
}
