package dev.onceguard.testkit.internal.node;

/**
 * A call by which a node reaches beyond its own memory.
 *
 * @param name such as "the claim", "INSERT INTO orders" or "Provider.charge"
 */
public record Point(Kind kind, String name, Site site) {

    public enum Kind {
        STORE,
        WRITE,
        COMMIT,
        SERVICE,
        /** It waits for its turn like the others, but no fault is put there: one at the next point leaves the same. */
        READ
    }

    public static final String CLAIM = "the claim";
    public static final String RESULT = "storing the result";

    public static Point here(Kind kind, String name) {
        return new Point(kind, name, Site.ofCaller());
    }

    /** Its site does not count: what follows a future runs on whichever thread comes last, with or without its caller's line. */
    public boolean isLike(Point other) {
        return kind == other.kind && name.equals(other.name);
    }

    @Override
    public String toString() {
        return name + site;
    }
}
