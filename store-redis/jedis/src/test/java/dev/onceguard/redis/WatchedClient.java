package dev.onceguard.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.onceguard.redis.internal.client.Client;
import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.client.Session;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;

/** A real client that notes its round trips, and lets a test step in before one. */
final class WatchedClient implements Client {

    static final String BORROWING = "borrowing";
    static final String GIVING_BACK = "giving back";

    /** The names of each round trip's commands, with spaces between. */
    final List<String> trips = new CopyOnWriteArrayList<>();

    private final Client real;
    private final Map<String, Runnable> hooks = new ConcurrentHashMap<>();
    private final AtomicReference<Command> stray = new AtomicReference<>();

    WatchedClient(Client real) {
        this.real = real;
    }

    /** Runs once, on the next thread that is {@link #BORROWING} or {@link #GIVING_BACK}, or that sends a round trip which begins with this command. */
    void before(String event, Runnable hook) {
        hooks.put(event, hook);
    }

    /** Sends the command on the connection of the next round trip, ahead of it. */
    void nextTripFollows(String command) {
        stray.set(Command.of(command));
    }

    private void reach(String event) {
        Runnable hook = hooks.remove(event);
        if (hook != null) {
            hook.run();
        }
    }

    @Override
    public Node primaryOf(byte[] key) {
        return deadline -> {
            reach(BORROWING);
            return new Watched(real.primaryOf(key).open(deadline));
        };
    }

    @Override
    public List<Node> nodes() {
        return real.nodes();
    }

    @Override
    public boolean isConnectionFailure(RuntimeException failure) {
        return real.isConnectionFailure(failure);
    }

    @Override
    public void reconnect() {
        real.reconnect();
    }

    @Override
    public Node follow(RuntimeException redirection, byte[] key, Deadline deadline) {
        return real.follow(redirection, key, deadline);
    }

    @Override
    public Object shardOf(byte[] key, Deadline deadline) {
        return real.shardOf(key, deadline);
    }

    private final class Watched implements Session {

        private final Session session;

        Watched(Session session) {
            this.session = session;
        }

        @Override
        public List<Object> send(List<Command> commands, Duration mayBlock) {
            List<String> names = commands.stream()
                    .map(command -> new String(command.words().get(0), US_ASCII))
                    .toList();
            reach(names.get(0));
            Command ahead = stray.getAndSet(null);
            if (ahead != null) {
                session.send(List.of(ahead), Duration.ZERO);
            }
            trips.add(String.join(" ", names));
            return session.send(commands, mayBlock);
        }

        @Override
        public void discard() {
            session.discard();
        }

        @Override
        public void close() {
            reach(GIVING_BACK);
            session.close();
        }
    }
}
