package dev.onceguard.testkit.internal.node;

import java.util.List;

/**
 * What a call did.
 *
 * @param words what follows the node's name in a story, such as "commits"
 * @param effects the writes that it has made lasting, or the call itself if it went to a service
 * @param refused whether it was a claim that met another's lease
 */
public record Deed(String words, List<Effect> effects, boolean refused) {

    /** The arguments are those of a service, and are only ever compared. */
    public record Effect(Point point, Object arguments) {}

    public static Deed of(String words) {
        return new Deed(words, List.of(), false);
    }
}
