package dev.onceguard.redis.internal.store;

import dev.onceguard.redis.internal.client.Client;
import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.concurrent.Lane;
import dev.onceguard.redis.internal.concurrent.Lane.Caller;
import dev.onceguard.redis.internal.store.ScriptPipeline.Trip;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Sends the calls of one script that reach one primary together as one pipeline, with one look at the server and one WAIT.
 *
 * <p>It stands in for a call's first try and no more. Each caller gets its own reply, or the failure of the connection, and
 * goes on from there by itself and within its own deadline.
 */
final class MergedCalls {

    /** How long a trip may keep the next callers waiting before they go alone. */
    static final Duration PATIENCE = Duration.ofMillis(100);

    private static final int MOST_CALLS = 128;

    /** A larger call would hold up the others, and gains little from their company. */
    private static final int MOST_CALL_BYTES = SizeLimit.ALWAYS_TAKEN / MOST_CALLS;

    /** Twice what the largest cluster needs. Addresses that have gone out of use are dropped on reaching it. */
    private static final int MOST_LANES = 4000;

    private record Route(Object shard, Script script) {}

    private record Call(ScriptCall script, Deadline deadline) {}

    private final Client client;
    private final ScriptPipeline pipeline;
    private final Duration patience;
    private final Map<Route, Lane<Call>> lanes = new ConcurrentHashMap<>();

    MergedCalls(Client client, ScriptPipeline pipeline, Duration patience) {
        this.patience = patience;
        this.client = client;
        this.pipeline = pipeline;
    }

    /** As {@link ScriptPipeline#run}, on the key's primary. */
    void run(ScriptCall script, Deadline deadline) {
        Call call = new Call(script, deadline);
        if (script.size > MOST_CALL_BYTES || Thread.currentThread().isInterrupted()) {
            runAlone(call);
            return;
        }
        Lane<Call> lane = laneOf(new Route(client.shardOf(script.key, deadline), script.script));
        lane.enter(call, leader -> lead(lane, leader), () -> runAlone(call));
        if (script.script == Script.CLAIM && Replies.isTooLargeToShare(script.reply)) {
            runAlone(call);
        }
    }

    private Lane<Call> laneOf(Route route) {
        Lane<Call> lane = lanes.get(route);
        if (lane == null && lanes.size() >= MOST_LANES) {
            lanes.clear();
        }
        return lane != null ? lane : lanes.computeIfAbsent(route, unused -> new Lane<>(patience));
    }

    private void runAlone(Call call) {
        pipeline.run(client.primaryOf(call.script.key), List.of(call.script), false, call.deadline);
    }

    /** Passengers board once there is a connection, so a leader who gets none fails nobody else. */
    private void lead(Lane<Call> lane, Caller<Call> leader) {
        Call own = leader.item();
        List<Caller<Call>> passengers = List.of();
        Trip trip = null;
        Runnable ending;
        try {
            trip = pipeline.open(client.primaryOf(own.script.key), false, own.deadline);
            passengers = lane.takePassengers(MOST_CALLS - 1);
            trip.send(scriptsOf(own, passengers), /* merged= */ !passengers.isEmpty());
            ending = endingOf(trip, own, passengers);
        } catch (Throwable e) {
            if (trip != null) {
                abandon(trip, passengers, e);
            }
            throw e;
        } finally {
            // Not after the WAIT, which would hold up the replays that come next.
            lane.passOn();
        }
        ending.run();
    }

    /**
     * Only those who wrote wait for the replicas. If the leader is not one of them, the first takes over its connection.
     * Reading a reply can throw, so all are read before anybody is told.
     */
    private Runnable endingOf(Trip trip, Call own, List<Caller<Call>> passengers) {
        List<Caller<Call>> writers = new ArrayList<>(passengers.size());
        List<Caller<Call>> others = new ArrayList<>();
        for (Caller<Call> passenger : passengers) {
            (passenger.item().script.needsReplicas() ? writers : others).add(passenger);
        }
        Caller<Call> heir = writers.isEmpty() || own.script.needsReplicas() ? null : writers.remove(0);
        return () -> {
            others.forEach(Caller::dismiss);
            if (heir == null) {
                confirm(trip, own, writers);
            } else {
                heir.tell(() -> confirm(trip, heir.item(), writers));
            }
        };
    }

    private void confirm(Trip trip, Call own, List<Caller<Call>> writers) {
        try (trip) {
            trip.confirm(scriptsOf(own, writers));
        } catch (Throwable e) {
            passOnFailure(writers, e);
            throw e;
        }
        for (Caller<Call> writer : writers) {
            if (writer.item().script.reply instanceof RuntimeException && isOwnTrouble()) {
                writer.tell(() -> runAlone(writer.item()));
            } else {
                writer.dismiss();
            }
        }
    }

    /** Closes first: that is how a cluster's client learns that the node fails, and the next tries wait for a failover. */
    private void abandon(Trip trip, List<Caller<Call>> passengers, Throwable failure) {
        try {
            trip.close();
        } finally {
            passOnFailure(passengers, failure);
        }
    }

    private void passOnFailure(List<Caller<Call>> passengers, Throwable failure) {
        for (Caller<Call> passenger : passengers) {
            if (failure instanceof RuntimeException shared && !isOwnTrouble()) {
                passenger.tell(() -> {
                    throw shared;
                });
            } else {
                passenger.tell(() -> runAlone(passenger.item()));
            }
        }
    }

    /** An interrupt closes the socket of a virtual thread, and must not cost the others a try. */
    private static boolean isOwnTrouble() {
        return Thread.currentThread().isInterrupted();
    }

    private static List<ScriptCall> scriptsOf(Call own, List<Caller<Call>> others) {
        List<ScriptCall> scripts = new ArrayList<>(1 + others.size());
        scripts.add(own.script);
        others.forEach(other -> scripts.add(other.item().script));
        return scripts;
    }
}
