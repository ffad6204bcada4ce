package dev.onceguard.testkit.internal.node;

import dev.onceguard.store.RecordId;
import java.util.List;

/**
 * What a call did.
 *
 * @param words what follows the node's name in a story, such as "commits"
 * @param effects the writes that it has made lasting, or the call itself if it went to a service
 * @param keys those that it has claimed
 */
public record Deed(String words, List<Effect> effects, Claimed claimed, List<RecordId> keys) {

    /** The arguments are those of a service, and are only ever compared. */
    public record Effect(Point point, Object arguments) {}

    /** What came of it, if it was a claim. */
    public enum Claimed {
        NOTHING,
        LEASED,
        JOINED,
        REPLAYED,
        REFUSED
    }

    public static Deed of(String words) {
        return of(words, List.of());
    }

    public static Deed of(String words, List<Effect> effects) {
        return new Deed(words, effects, Claimed.NOTHING, List.of());
    }

    /** Whether it met another's lease. */
    public boolean refused() {
        return claimed == Claimed.REFUSED;
    }
}
