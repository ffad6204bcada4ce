package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.Outcome;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.cache.KeyLock;
import dev.onceguard.cache.LockedCacheStore;
import java.io.File;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class RedeploymentTest {

    @Test
    @Timeout(60)
    void guardThatWasNeverClosedLetsGoOfItsClassLoader() throws Exception {
        WeakReference<ClassLoader> loader = deployAndUse();

        while (loader.get() != null) {
            System.gc();
            Thread.sleep(200);
        }
    }

    private static WeakReference<ClassLoader> deployAndUse() throws Exception {
        List<URL> classPath = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            classPath.add(Path.of(entry).toUri().toURL());
        }
        try (var loader = new URLClassLoader(classPath.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
            var application = (Callable<?>) loader.loadClass(Application.class.getName())
                    .getConstructor()
                    .newInstance();
            FutureTask<?> request = new FutureTask<>(application);
            Thread thread = new Thread(request);
            thread.setContextClassLoader(loader);
            thread.start();
            assertThat(request.get()).isEqualTo("first");
            return new WeakReference<>(loader);
        }
    }

    /** Renews a lease, and has an asynchronous call wait for it. */
    public static final class Application implements Callable<String> {
        @Override
        public String call() throws InterruptedException {
            IdempotencyGuard guard = IdempotencyGuard.builder(
                            LockedCacheStore.create(new MapPool(new ConcurrentHashMap<>()), KeyLock.inProcess()))
                    .lease(Duration.ofSeconds(1))
                    .waitForResult(Duration.ofMinutes(1))
                    .build();
            Reservation first = ((Outcome.Started) guard.begin(Owner.SCOPE, Owner.KEY, Owner.PAYLOAD)).reservation();
            CompletableFuture<Run<String>> second = guard.runAsync(
                    Owner.SCOPE, Owner.KEY, Owner.PAYLOAD, ResultCodec.string(), r -> new CompletableFuture<>());
            Thread.sleep(300);
            guard.complete(first, ResultCodec.string(), "first");
            return second.join().value();
        }
    }
}
