package dev.onceguard.testkit;

import java.time.Duration;
import org.junit.jupiter.api.Test;

/** Whatever is called in whatever order, the store answers as the rule does. */
abstract class ModelContract extends RaceContract {

    @Test
    final void randomHistoriesFollowTheRule() throws Exception {
        boolean timeIsFree = tick().compareTo(Duration.ofMinutes(30)) >= 0;
        int histories = timeIsFree ? 8 : 2;
        for (long seed = 1; seed <= histories; seed++) {
            new History(this, seed, timeIsFree).play(timeIsFree ? 250 : 100);
        }
    }
}
