package dev.onceguard.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Product;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProductTest {

    @ParameterizedTest
    @CsvSource(textBlock = """
            MySQL,      8.0.19,                                    MYSQL
            MySQL,      8.4.0-commercial,                          MYSQL
            MySQL,      5.5.5-10.11.18-MariaDB-0+deb12u1,          MARIADB
            MariaDB,    11.4.2-MariaDB,                            MARIADB
            PostgreSQL, PostgreSQL 14.0 on x86_64-pc-linux-gnu,    POSTGRESQL
            PostgreSQL, PostgreSQL 19beta1 on x86_64-pc-linux-gnu, POSTGRESQL
            H2,         2.2.220 (2023-07-04),                      H2
            """)
    void supportedDatabaseIsKnownWhicheverDriverNamesIt(String name, String version, Product expected) {
        assertThat(Product.of(name, version)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            Oracle,     23.4.0
            MySQL,      8.0.18
            MySQL,      5.7.44-log
            MySQL,      unknown
            MySQL,      5.5.5-10.5.27-MariaDB
            MySQL,      8.0.30-TiDB-v8.5.0
            MySQL,      8.0.40-Vitess
            PostgreSQL, PostgreSQL 13.20 on x86_64-pc-linux-gnu
            PostgreSQL, CockroachDB CCL v25.1.0
            PostgreSQL, PostgreSQL 15.2-YB-2.25.0.0-b0 on x86_64-pc-linux-gnu
            H2,         2.1.214 (2022-06-13)
            """)
    void unknownOldOrLookalikeDatabaseIsRefusedByName(String name, String version) {
        assertThatThrownBy(() -> Product.of(name, version))
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContainingAll("does not support " + name, version, "PostgreSQL 14");
    }
}
