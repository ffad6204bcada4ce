package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.Outcome;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.TestDatabase;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class OutageTest {

    private static final Duration LEASE = Duration.ofMinutes(1);

    @Test
    void operationDoesNotRunIfTheStoreIsDownBeforeTheClaim() {
        try (TestDatabase database = Database.MYSQL_9.create();
                TcpProxy network = TcpProxy.to(database.address());
                ChildJvm owner = Owner.ready(database.urlVia(network), LEASE)) {
            network.cut();
            owner.send("call");
            owner.send("receipt");

            assertThat(owner.awaitLine("ended")).isEqualTo("ended with StoreUnavailableException");
            assertThat(owner.lines()).doesNotContain("running");
            assertThat(new Rival(database.pool()).find()).isEmpty();
        }
    }

    @Test
    void resultOutlivesAnOutageAfterTheClaim() {
        try (TestDatabase database = Database.MYSQL_9.create();
                TcpProxy network = TcpProxy.to(database.address());
                ChildJvm owner = Owner.running(database.urlVia(network), LEASE)) {
            Rival rival = new Rival(database.pool());
            network.cut();
            owner.send("receipt");

            assertThat(owner.awaitLine("ended")).isEqualTo("ended with receipt, recorded false");
            assertThat(rival.keepTrying(Duration.ZERO)).isInstanceOf(Outcome.InProgress.class);

            network.restore();

            assertThat(rival.awaitReplay()).isEqualTo("receipt");
        }
    }
}
