package dev.onceguard.servlet.internal.exchange;

import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;

/** Added last, so that its task runs once the application's listeners have had their turn at a timeout. */
public record AfterTimeoutListeners(Runnable task) implements AsyncListener {
    @Override
    public void onTimeout(AsyncEvent event) {
        task.run();
    }

    @Override
    public void onComplete(AsyncEvent event) {}

    @Override
    public void onError(AsyncEvent event) {}

    @Override
    public void onStartAsync(AsyncEvent event) {}
}
