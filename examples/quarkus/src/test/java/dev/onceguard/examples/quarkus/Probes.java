package dev.onceguard.examples.quarkus;

import io.quarkus.resteasy.reactive.jackson.SecureField;
import io.quarkus.security.PermissionChecker;
import io.quarkus.security.PermissionsAllowed;
import io.smallrye.common.annotation.Blocking;
import io.smallrye.mutiny.Uni;
import io.vertx.core.http.HttpServerRequest;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import jakarta.ws.rs.FormParam;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import jakarta.ws.rs.container.AsyncResponse;
import jakarta.ws.rs.container.ContainerResponseContext;
import jakarta.ws.rs.container.Suspended;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.Response;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jboss.resteasy.reactive.server.ServerResponseFilter;

/** Resources of the kinds that Quarkus treats in its own way, and faults for the orders. */
@Path("probes")
@Singleton
public class Probes {
    final AtomicInteger runs = new AtomicInteger();
    final AtomicBoolean rollBack = new AtomicBoolean();
    final AtomicBoolean loseAnswer = new AtomicBoolean();
    final AtomicBoolean revoked = new AtomicBoolean();

    public static class Card {
        public String holder = "Ann";

        @SecureField(rolesAllowed = "admin")
        public String number = "4242";
    }

    void placed(@Observes Orders.Placed order) {
        if (rollBack.getAndSet(false)) {
            throw new IllegalStateException("Out of stock");
        }
    }

    @ServerResponseFilter
    public void answered(ContainerResponseContext response) {
        if (loseAnswer.getAndSet(false)) {
            throw new IllegalStateException("The answer is lost");
        }
    }

    @POST
    @Path("card")
    @Produces(MediaType.APPLICATION_JSON)
    public Card card() {
        runs.incrementAndGet();
        return new Card();
    }

    @PermissionChecker("account")
    boolean mayUse(String name) {
        return !revoked.get();
    }

    @POST
    @Path("account")
    @Produces(MediaType.APPLICATION_JSON)
    @PermissionsAllowed("account")
    public Card account(@FormParam("name") String name) {
        return card();
    }

    @POST
    @Path("slow")
    public String slow(HttpServerRequest request) throws Exception {
        return slowStage(request).get(10, TimeUnit.SECONDS);
    }

    /** Answers a moment after the client has gone, when Quarkus has dealt with that. */
    @POST
    @Path("slow-stage")
    @Blocking
    public CompletableFuture<String> slowStage(HttpServerRequest request) {
        CompletableFuture<String> answer = new CompletableFuture<>();
        request.connection()
                .closeHandler(nothing -> CompletableFuture.delayedExecutor(50, TimeUnit.MILLISECONDS)
                        .execute(() -> answer.complete("paid")));
        runs.incrementAndGet();
        return answer;
    }

    @POST
    @Path("slow-uni")
    @Blocking
    public Uni<String> slowUni(HttpServerRequest request) {
        return Uni.createFrom().completionStage(slowStage(request));
    }

    @POST
    @Path("throttled")
    @Blocking
    public void throttled(@Suspended AsyncResponse response) {
        response.resume(Response.status(429).build());
    }

    @POST
    @Path("loop")
    public CompletionStage<String> loop() {
        return CompletableFuture.completedStage("run " + runs.incrementAndGet());
    }

    @POST
    @Path("stage")
    @Blocking
    public CompletionStage<String> stage(@FormParam("name") String name) {
        return CompletableFuture.supplyAsync(() -> name + runs.incrementAndGet());
    }

    @POST
    @Path("timeout")
    @Blocking
    public void timeout(@Suspended AsyncResponse response) {
        runs.incrementAndGet();
        response.setTimeout(50, TimeUnit.MILLISECONDS);
    }
}
