package dev.onceguard.jdbc.internal.connection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.StoreUnavailableException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SupportedDatabasesTest {

    @ParameterizedTest
    @CsvSource(textBlock = """
            MySQL,      8.0.19,                                    MySQL
            MySQL,      8.4.0-commercial,                          MySQL
            MySQL,      5.5.5-10.11.18-MariaDB-0+deb12u1,          MariaDB
            MariaDB,    11.4.2-MariaDB,                            MariaDB
            PostgreSQL, PostgreSQL 14.0 on x86_64-pc-linux-gnu,    PostgreSQL
            PostgreSQL, PostgreSQL 19beta1 on x86_64-pc-linux-gnu, PostgreSQL
            H2,         2.2.220 (2023-07-04),                      H2
            """)
    void supportedDatabaseIsKnownWhicheverDriverNamesIt(String name, String version, String expected) {
        assertThat(SupportedDatabases.of(name, version).name()).isEqualTo(expected);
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
        assertThatThrownBy(() -> SupportedDatabases.of(name, version))
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContainingAll(
                        "does not support " + name,
                        version,
                        "It supports MySQL 8.0.19, MariaDB 10.6, PostgreSQL 14, H2 2.2");
    }
}
