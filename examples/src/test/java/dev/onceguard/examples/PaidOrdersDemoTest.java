package dev.onceguard.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import org.junit.jupiter.api.Test;

class PaidOrdersDemoTest {

    @Test
    void theSecondOrderReplaysTheFirstReceipt() throws IOException {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        PrintStream console = System.out;
        System.setOut(new PrintStream(printed, true, UTF_8));
        try {
            PaidOrdersDemo.main(new String[0]);
        } finally {
            System.setOut(console);
        }

        assertThat(printed.toString(UTF_8)).matches("(receipt-\\w{32}) replayed=false\\R\\1 replayed=true\\R");
    }
}
