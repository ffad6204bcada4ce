package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.hibernate.engine.jdbc.connections.spi.MultiTenantConnectionProvider;
import org.junit.jupiter.api.Test;
import org.springframework.transaction.annotation.Transactional;

/** Hibernate switches each transaction to its tenant's schema, behind the back of the application's DataSource. */
class HibernateSchemasTest {

    private static TestDatabase database;

    @SuppressWarnings("serial")
    public static class Schemas implements MultiTenantConnectionProvider<String> {
        @Override
        public Connection getAnyConnection() throws SQLException {
            return DriverManager.getConnection(database.url());
        }

        @Override
        public void releaseAnyConnection(Connection connection) throws SQLException {
            connection.close();
        }

        @Override
        public Connection getConnection(String tenant) throws SQLException {
            Connection connection = getAnyConnection();
            connection.setSchema(tenant);
            return connection;
        }

        @Override
        public void releaseConnection(String tenant, Connection connection) throws SQLException {
            connection.close();
        }

        @Override
        public boolean supportsAggressiveRelease() {
            return false;
        }

        @Override
        public boolean isUnwrappableAs(Class<?> type) {
            return false;
        }

        @Override
        public <T> T unwrap(Class<T> type) {
            throw new UnsupportedOperationException();
        }
    }

    public static class North implements CurrentTenantIdentifierResolver<String> {
        @Override
        public String resolveCurrentTenantIdentifier() {
            return "north";
        }

        @Override
        public boolean validateExistingCurrentSessions() {
            return false;
        }
    }

    static class Desk {
        @Transactional
        @Idempotent(key = "#key", scope = "'north'")
        public String place(String key) {
            return UUID.randomUUID().toString();
        }
    }

    @Test
    void theErrorNamesTheSettingWithWhichItWorks() {
        try (TestDatabase created = Database.POSTGRES.create()) {
            database = created;
            database.execute("CREATE SCHEMA north");
            try (App app = start("onceguard_records")) {
                assertThatThrownBy(() -> app.bean(Desk.class).place("k1")).hasMessageContaining("onceguard.jdbc.table");
            }
            try (App app = start("public.onceguard_records")) {
                assertThat(app.bean(Desk.class).place("k1"))
                        .isEqualTo(app.bean(Desk.class).place("k1"));
            }
        }
    }

    private static App start(String table) {
        return new App(
                true,
                List.of(Desk.class),
                "spring.datasource.url=" + database.url(),
                "spring.jpa.properties.hibernate.multi_tenant_connection_provider=" + Schemas.class.getName(),
                "spring.jpa.properties.hibernate.tenant_identifier_resolver=" + North.class.getName(),
                "onceguard.jdbc.initialize-schema=always",
                "onceguard.jdbc.table=" + table);
    }
}
