package dev.onceguard.testservers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class JdbcUrlTest {
    @Test
    void credentialsSurviveAChangeOfDatabase() {
        assertThat(JdbcUrl.parse("jdbc:mysql://db:3306/old?user=a&password=b")
                        .withDatabase("new")
                        .withParameters("c=d")
                        .text())
                .isEqualTo("jdbc:mysql://db:3306/new?user=a&password=b&c=d");
        assertThat(JdbcUrl.parse("jdbc:mysql://a:b@db:3306")
                        .withDatabase("new")
                        .withParameters("c=d")
                        .text())
                .isEqualTo("jdbc:mysql://a:b@db:3306/new?c=d");
    }

    @Test
    void urlWithoutAPortIsRefusedWithoutShowingItsPassword() {
        assertThatThrownBy(() -> JdbcUrl.parse("jdbc:mysql://db/?password=hunter2"))
                .hasMessageContaining("a port")
                .hasMessageNotContaining("hunter2");
    }
}
