package dev.onceguard.systemtests;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.testservers.ChildJvm;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;

/** A child JVM that calls the guard when told to, with an operation that lasts until it is told what to return. */
final class Owner {

    static final IdempotencyScope SCOPE = IdempotencyScope.of("client:1", "pay");
    static final IdempotencyKey KEY = IdempotencyKey.of("order-1");
    static final PayloadFingerprint PAYLOAD = PayloadFingerprint.of("20 EUR");

    private Owner() {}

    /** Returns a child that has opened its store, and calls the guard on the next line that it is sent. */
    static ChildJvm ready(String storeUrl, Duration lease) {
        ChildJvm owner = ChildJvm.start(Owner.class, storeUrl, lease.toString());
        owner.awaitLine("ready");
        return owner;
    }

    /** Returns a child that is inside its operation, and returns the next line that it is sent. */
    static ChildJvm running(String storeUrl, Duration lease) {
        ChildJvm owner = ready(storeUrl, lease);
        owner.send("call");
        owner.awaitLine("running");
        return owner;
    }

    public static void main(String[] args) throws IOException {
        IdempotencyGuard guard = IdempotencyGuard.builder(Stores.open(args[0], Duration.ofSeconds(2)))
                .lease(Duration.parse(args[1]))
                .build();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        System.out.println("ready");
        while (input.readLine() != null) {
            try {
                Run<String> run = guard.run(SCOPE, KEY, PAYLOAD, ResultCodec.string(), reservation -> {
                    System.out.println("downstream " + reservation.downstreamKey("charge"));
                    System.out.println("running");
                    return input.readLine();
                });
                System.out.println("ended with " + run.value() + ", recorded " + run.recorded());
            } catch (IdempotencyException e) {
                System.out.println("ended with " + e.getClass().getSimpleName());
            }
        }
    }
}
