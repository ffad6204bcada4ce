package dev.onceguard.spring.internal.json;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class HeadersTest {

    @Test
    void whatSaysWhatToDoCounts() {
        assertThat(names("X-Account X-Tenant-Id If-Match Accept-Language X-GitHub-Event X-Value-Date X-Payment-Token"
                        + " Stripe-Account X-Api-Version X-Payment-Deadline X-Execution-Timestamp"))
                .allMatch(Headers::counts);
        assertThat(names("tenant eventType valueDate kafka_receivedMessageKey ce_type __TypeId__"))
                .allMatch(Headers::countsInMessage);
    }

    @Test
    void whatChangesBetweenAttemptsDoesNot() {
        assertThat(names("Authorization X-API-Key X-CSRF-TOKEN traceparent X-B3-SpanId X-Amzn-Trace-Id X-Request-ID"
                        + " Idempotency-Key Stripe-Signature X-Hub-Signature-256 webhook-timestamp X-Slack-Retry-Num"
                        + " X-Shopify-Hmac-Sha256 X-Forwarded-For Date"))
                .noneMatch(Headers::counts);
        assertThat(names("kafka_offset kafka_receivedTopic amqp_deliveryTag amqp_receivedRoutingKey jms_messageId"
                        + " JMSXDeliveryCount x-death id timestamp redelivered deliveryTag messageId sentAt spanId"))
                .noneMatch(Headers::countsInMessage);
    }

    private static List<String> names(String spaced) {
        return List.of(spaced.split(" ", -1));
    }
}
