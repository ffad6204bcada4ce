package dev.onceguard.spring.internal.transaction;

import dev.onceguard.ResultUnavailableException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.commons.logging.LogFactory;

/**
 * Finds the step that a call of a recovery point is, among those of earlier attempts. A name is a path of {@code
 * method#arguments#number}, one for each enclosing step.
 *
 * <p>Calls are told apart by their arguments. Those of a method's only call may differ in a retry, as a fresh id does. Where there are
 * several calls and none matches, another item and a fresh id look alike, so the retry is refused.
 */
public final class StepNames {

    private static final String SEVERAL = "several";

    private final List<String> inherited;

    /** Those of this attempt's calls that have not failed. */
    private final Set<String> used = new HashSet<>();

    /** By the path of a method, the arguments of its first call in this attempt. */
    private final Map<String, String> first = new HashMap<>();

    /** The paths of the methods whose only call has stood for one with other arguments. */
    private final Set<String> guessed = new HashSet<>();

    public StepNames(List<String> inherited) {
        this.inherited = inherited;
    }

    /** {@code note} stores a step with no result, before the call runs. */
    public synchronized String next(String enclosing, String method, String arguments, Consumer<String> note) {
        String path = (enclosing.isEmpty() ? "" : enclosing + "/") + method + "#";
        // A step that is not done shows through those inside it.
        List<String> earlier = inherited.stream()
                .filter(name -> name.startsWith(path))
                .map(name -> path + name.substring(path.length()).split("/", 2)[0])
                .distinct()
                .toList();
        List<String> open = earlier.stream()
                .filter(name -> !used.contains(name) && !name.equals(path + SEVERAL))
                .toList();
        boolean isOnly = first.computeIfAbsent(path, unused -> arguments).equals(arguments);
        String own = path + arguments + "#";
        String name =
                open.stream().filter(each -> each.startsWith(own)).findFirst().orElse(null);
        if ((name == null && !open.isEmpty() && (!isOnly || earlier.size() > 1))
                || (!isOnly && guessed.contains(path))) {
            throw refusal(method);
        }
        if (!isOnly && used.add(path + SEVERAL)) {
            note.accept(path + SEVERAL);
        }
        if (name == null && !open.isEmpty()) {
            guessed.add(path);
            name = open.get(0);
        }
        for (int number = 1; name == null; number++) {
            name = used.contains(own + number) ? null : own + number;
        }
        used.add(name);
        return name;
    }

    /** A repeat of the call is then the same step, and skips those inside it. */
    public synchronized void failed(String name) {
        used.removeIf(each -> each.equals(name) || each.startsWith(name + "/"));
    }

    private static ResultUnavailableException refusal(String method) {
        String message =
                "An earlier attempt called the @RecoveryPoint " + method + " with other arguments, so which of its"
                        + " calls are done is not known. Check what it did. To let retries go on, make the same calls in each attempt.";
        LogFactory.getLog(StepNames.class).warn(message);
        return ResultUnavailableException.partlyDone(message);
    }
}
