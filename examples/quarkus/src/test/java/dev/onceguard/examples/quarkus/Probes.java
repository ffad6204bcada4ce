package dev.onceguard.examples.quarkus;

import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerRequest;
import io.quarkus.security.PermissionChecker;
import io.quarkus.security.PermissionsAllowed;
import jakarta.ws.rs.core.Response;
import io.quarkus.resteasy.reactive.jackson.SecureField;
import io.smallrye.common.annotation.Blocking;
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
    final AtomicBoolean filteredOnLoop = new AtomicBoolean();
    final CompletableFuture<Boolean> slowStarted = new CompletableFuture<>();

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
        filteredOnLoop.set(Context.isOnEventLoopThread());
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
        if (runs.incrementAndGet() == 1) {
            CompletableFuture<Boolean> gone = new CompletableFuture<>();
            request.connection().closeHandler(nothing -> gone.complete(true));
            slowStarted.complete(true);
            gone.get(10, TimeUnit.SECONDS);
        }
        return "paid";
    }

    @POST
    @Path("back-on-loop")
    @Blocking
    public CompletionStage<String> backOnLoop() {
        CompletableFuture<String> answer = new CompletableFuture<>();
        Vertx.currentContext().owner().setTimer(50, id -> answer.complete("run " + runs.incrementAndGet()));
        return answer;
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
