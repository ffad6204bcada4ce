package dev.onceguard.testservers;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

class PortsTest {
    @Test
    @EnabledOnOs(OS.LINUX)
    void noPortIsGivenTwice() {
        assertThat(Stream.generate(Ports::reserve).limit(400)).doesNotHaveDuplicates();
    }
}
