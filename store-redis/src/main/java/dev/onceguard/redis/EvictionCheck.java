package dev.onceguard.redis;

import static java.lang.System.Logger.Level.DEBUG;
import static java.lang.System.Logger.Level.WARNING;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol.Command;

/** Warns if a node may evict records. Every record has an expiry, so the volatile policies evict them too. */
final class EvictionCheck {

    private static final Pattern POLICY = Pattern.compile("maxmemory_policy:(\\S+)");

    private final Topology topology;
    private final AtomicBoolean begun = new AtomicBoolean();

    EvictionCheck(Topology topology) {
        this.topology = topology;
    }

    /** Only the first caller looks, and nobody waits for it. Never throws. */
    void runOnce() {
        if (begun.get() || begun.getAndSet(true)) {
            return;
        }
        for (Node node : topology.nodes()) {
            String policy = policyOf(node);
            if (!policy.isEmpty() && !policy.equals("noeviction")) {
                Log.write(
                        WARNING,
                        "A server's maxmemory-policy is " + policy + ". When it is full it will evict idempotency"
                                + " records, and their operations can then run again. Set the policy to noeviction.",
                        null);
                return;
            }
        }
    }

    /** Returns "" if the node does not say. Hosts that hide CONFIG mostly leave INFO. */
    private static String policyOf(Node node) {
        try {
            Matcher line =
                    POLICY.matcher(node.ask(new CommandArguments(Command.INFO).add("memory"), BuilderFactory.STRING));
            if (line.find()) {
                return line.group(1);
            }
        } catch (RuntimeException e) {
            Log.write(DEBUG, "INFO did not show a server's eviction policy", e);
        }
        try {
            return node.setting("maxmemory-policy");
        } catch (RuntimeException e) {
            Log.write(DEBUG, "CONFIG did not show a server's eviction policy", e);
            return "";
        }
    }
}
