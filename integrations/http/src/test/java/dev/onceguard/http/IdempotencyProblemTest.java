package dev.onceguard.http;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class IdempotencyProblemTest {

    @Test
    void textCannotLeaveItsStringOrPassForMarkup() {
        String json = new IdempotencyProblem(400, "name", "title", "a\"\\<\né🎫").toJson();

        assertThat(json).contains("\"detail\":\"a\\u0022\\u005c\\u003c\\u000a\\u00e9\\ud83c\\udfab\"");
    }
}
