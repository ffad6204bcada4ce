package dev.onceguard.upsert;

import static dev.onceguard.upsert.UpsertOutcome.INSERTED;
import static dev.onceguard.upsert.UpsertOutcome.UNCHANGED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.testservers.Database;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

@ParameterizedClass
@CsvSource({
    "H2, POOLS", "H2, SWITCHING",
    "MYSQL_9, POOLS", "MYSQL_9, SWITCHING",
    "MARIADB, POOLS", "MARIADB, SWITCHING",
    "POSTGRES, POOLS", "POSTGRES, SWITCHING"
})
class TenantsTest {

    private record Price(String item, Number amount) {}

    private static final String PRICES = "CREATE TABLE prices (item VARCHAR(9) PRIMARY KEY, amount INT)";

    @Parameter(0)
    Database server;

    @Parameter(1)
    Tenants.Routing routing;

    @AutoClose
    private Tenants tenants;

    private NaturalKeyUpsert<Price> prices;

    @BeforeEach
    void buildForNorth() throws Exception {
        tenants = new Tenants(server, routing);
        tenants.sql("north", PRICES);
        prices = tenants.as("north", () -> into("prices"));
    }

    private NaturalKeyUpsert<Price> into(String table) {
        return NaturalKeyUpsert.<Price>into(tenants.source(), table)
                .key("item", Price::item)
                .value("amount", Price::amount)
                .build();
    }

    private UpsertOutcome loadTea(String tenant, Number amount) {
        return tenants.as(tenant, () -> prices.upsert(new Price("tea", amount)));
    }

    @Test
    void eachTenantHasItsOwnRows() throws Exception {
        tenants.sql("south", PRICES);

        List<UpsertOutcome> first = List.of(loadTea("north", 450), loadTea("south", 999));

        assertThat(tenants.sql("north", "SELECT amount FROM prices")).containsExactly("450");
        assertThat(tenants.sql("south", "SELECT amount FROM prices")).containsExactly("999");
        assertThat(first).containsOnly(INSERTED);
        CompletableFuture<List<UpsertOutcome>> north = CompletableFuture.supplyAsync(() -> replay("north", 450));
        assertThat(replay("south", 999)).containsOnly(UNCHANGED);
        assertThat(north.get()).containsOnly(UNCHANGED);
    }

    private List<UpsertOutcome> replay(String tenant, int amount) {
        return IntStream.range(0, 5).mapToObj(i -> loadTea(tenant, amount)).toList();
    }

    @Test
    void eachLoadGoesByTheTableAsItIsThereAndThen() throws Exception {
        tenants.sql("south", "CREATE TABLE prices (item VARCHAR(9), amount DECIMAL(8, 2))");
        assertThatIllegalStateException()
                .isThrownBy(() -> loadTea("south", 4.25))
                .withMessageContaining("no unique index on exactly (item)");

        tenants.sql("south", "CREATE UNIQUE INDEX added_later ON prices (item)");
        loadTea("north", 4.25);
        loadTea("south", 4.25);

        assertThat(tenants.sql("north", "SELECT amount FROM prices")).containsExactly("4");
        assertThat(tenants.sql("south", "SELECT amount FROM prices")).containsExactly("4.25");
    }

    @Test
    void threadWithoutATenantIsToldToSelectOne() throws Exception {
        assertThatThrownBy(() -> into("prices")).hasMessageContaining("select a tenant");
        assertThatThrownBy(() -> prices.upsert(new Price("tea", 1))).hasMessageContaining("select a tenant");

        assertThat(tenants.sql("north", "SELECT amount FROM prices")).isEmpty();
    }

    @Test
    void loadStopsWhenItsThreadChangesTenant() throws Exception {
        tenants.sql("south", PRICES);
        List<Price> feed = IntStream.range(0, 1001)
                .mapToObj(n -> new Price("item " + n, n))
                .toList();

        assertThatIllegalStateException()
                .isThrownBy(() -> tenants.as("north", () -> prices.upsertAll(feed, row -> tenants.select("south"))))
                .withMessageContainingAll("row 1000", "another database");

        assertThat(tenants.sql("north", "SELECT COUNT(*) FROM prices")).containsExactly("1000");
        assertThat(tenants.sql("south", "SELECT COUNT(*) FROM prices")).containsExactly("0");
    }

    @Test
    void nameWithASchemaMeansThatSchema() throws Exception {
        String home = server == Database.POSTGRES || server == Database.H2 ? "CURRENT_SCHEMA" : "DATABASE()";
        String name = tenants.sql("north", "SELECT " + home).get(0) + ".PriceS";
        prices = tenants.as("north", () -> into(name));

        loadTea(routing == Tenants.Routing.SWITCHING ? "south" : "north", 450);

        assertThat(tenants.sql("north", "SELECT amount FROM prices")).containsExactly("450");
    }
}
