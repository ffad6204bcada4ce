package dev.onceguard.messaging;

import static dev.onceguard.message.Disposition.HANDLED;
import static dev.onceguard.message.Disposition.RETRY_LATER;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The moments that a real broker cannot be made to hit, on Kafka's own mock and a clock that the test moves. */
class KafkaPollerTest {

    private static final TopicPartition ORDERS = new TopicPartition("orders", 0);
    private static final Duration MINUTE = Duration.ofMinutes(1);

    private long nanos;
    private boolean rebalancing;
    private final MockConsumer<String, String> consumer = new MockConsumer<>("earliest") {
        @Override
        public synchronized void commitSync(Map<TopicPartition, OffsetAndMetadata> offsets) {
            if (rebalancing) {
                throw new RebalanceInProgressException();
            }
            super.commitSync(offsets);
        }
    };
    private final KafkaPoller<String, String> poller =
            new KafkaPoller<>(consumer, Duration.ofSeconds(1), Duration.ofSeconds(3), () -> nanos);
    private final KafkaDeduplicator<String, String> kafka = KafkaDeduplicator.of(
            MessageDeduplicator.<ConsumerRecord<String, String>>builder(
                            IdempotencyGuard.of(CaffeineIdempotencyStore.create()), "billing")
                    .id(KafkaDeduplicator.position()),
            (record, reason) -> {});

    @BeforeEach
    void subscribe() {
        consumer.subscribe(List.of("orders"));
        consumer.rebalance(List.of(ORDERS));
        consumer.updateBeginningOffsets(Map.of(ORDERS, 0L));
    }

    @Test
    void offsetsStopAtTheFirstRetryAndCarryTheLeaderEpoch() {
        KafkaProgress progress = progress(RETRY_LATER, HANDLED);
        assertThat(progress.commits()).isEqualTo(Map.of(ORDERS, offset(0)));
        assertThat(progress.seeks()).isEqualTo(Map.of(ORDERS, offset(0)));
    }

    @Test
    void workThatThrowsOrMiscountsPassesNoRecordAndSeeksBack() {
        IOException failure = new IOException();
        ConsumerRecords<String, String> polled = poll();
        KafkaProgress thrown = kafka.handle(polled, (messages, records) -> {
            messages.handleAll(records, fresh -> {});
            throw failure;
        });
        KafkaProgress miscounted = kafka.handle(polled, (messages, records) -> List.of(HANDLED));

        assertThat(thrown.failures()).containsExactly(failure);
        assertThat(miscounted.failures().get(0)).hasMessageContaining("1 dispositions for 2 records");
        assertThat(List.of(thrown, miscounted)).allSatisfy(progress -> {
            assertThat(progress.commits()).isEqualTo(Map.of(ORDERS, offset(0)));
            assertThat(progress.seeks()).isEqualTo(Map.of(ORDERS, offset(0)));
        });
    }

    @Test
    void delayDoublesUpToItsLimitAndStartsAnewAtAnotherRecord() {
        poller.apply(progress(RETRY_LATER, RETRY_LATER));
        for (int seconds : new int[] {1, 2, 3, 3}) {
            assertWaits(seconds);
            poller.apply(progress(RETRY_LATER, RETRY_LATER));
        }
        assertWaits(3);
        poller.apply(progress(HANDLED, RETRY_LATER));
        assertWaits(1);
        assertThat(poll()).hasSize(1);
    }

    @Test
    void partitionThatTheUserPausesDuringAWaitStaysPaused() {
        poller.apply(progress(RETRY_LATER, RETRY_LATER));
        assertThat(poll()).isEmpty();
        consumer.pause(Set.of(ORDERS));
        assertThat(poll()).isEmpty();
        nanos += MINUTE.toNanos();
        assertThat(poll()).isEmpty();
        assertThat(consumer.paused()).containsExactly(ORDERS);
    }

    @Test
    void partitionRevokedDuringAWaitIsForgotten() {
        poller.apply(progress(RETRY_LATER, RETRY_LATER));
        consumer.schedulePollTask(() -> consumer.rebalance(List.of()));
        assertThat(poller.poll(MINUTE)).isEmpty();
    }

    @Test
    void commitThatARebalanceRefusedIsMadeLater() {
        rebalancing = true;
        poller.apply(progress(HANDLED, HANDLED));
        rebalancing = false;
        poller.apply(progress());
        assertThat(consumer.committed(Set.of(ORDERS))).isEqualTo(Map.of(ORDERS, offset(2)));
    }

    @Test
    void pollThatWasNeverAppliedComesAgain() {
        assertThat(poll()).hasSize(2);
        assertWaits(1);
        assertThat(poll()).hasSize(2);
    }

    @Test
    void errorIsReturnedWithItsSeeksAndThrownOnceTheyAreMade() {
        Error error = new StackOverflowError();
        KafkaProgress progress = kafka.handle(poll(), (messages, records) -> {
            throw error;
        });

        assertThat(progress.seeks()).isEqualTo(Map.of(ORDERS, offset(0)));
        assertThat(progress.commits()).isEqualTo(Map.of(ORDERS, offset(0)));
        assertThat(progress.failures().get(0)).hasCause(error);
        assertThatThrownBy(() -> poller.apply(progress)).isSameAs(error);
    }

    @Test
    void commitsPassTheMarkersBehindAPollButNoRecordThatIsRetried() {
        TopicPartition idle = new TopicPartition("orders", 1);
        Map<TopicPartition, OffsetAndMetadata> next = Map.of(ORDERS, offset(3), idle, offset(9));
        ConsumerRecords<String, String> polled =
                new ConsumerRecords<>(Map.of(ORDERS, List.of(record("orders", 0, 0))), next);

        assertThat(kafka.handle(polled, (messages, records) -> List.of(HANDLED)).commits())
                .isEqualTo(next);
        assertThat(kafka.handle(polled, (messages, records) -> List.of(RETRY_LATER))
                        .commits())
                .isEqualTo(Map.of(ORDERS, offset(0), idle, offset(9)));
    }

    @Test
    void pollThatDiesAfterMovingItsPositionGoesBack() {
        poller.apply(progress(HANDLED, HANDLED));
        consumer.schedulePollTask(() -> {
            consumer.seek(ORDERS, 5);
            throw new StackOverflowError();
        });

        assertThatThrownBy(this::poll).isInstanceOf(StackOverflowError.class);
        assertThat(consumer.position(ORDERS)).isEqualTo(2);
    }

    @Test
    void wakeupDoesNotKeepANewGroupFromCommittingItsStart() {
        consumer.seek(ORDERS, 5);
        consumer.wakeup();

        assertThatThrownBy(this::poll).isInstanceOf(WakeupException.class);
        assertThat(consumer.committed(Set.of(ORDERS))).isEqualTo(Map.of(ORDERS, new OffsetAndMetadata(5)));
    }

    @Test
    void delayOfZeroIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> KafkaPoller.of(consumer, Duration.ZERO, MINUTE))
                .withMessageContaining("1 ms");
    }

    @Test
    void positionFitsAKeyAndTellsARecreatedTopicApart() {
        assertThat(Stream.of(record("a", 0, 0), record("a", 1, 0), record("a", 0, 1), record("a".repeat(249), 0, 0))
                        .map(KafkaDeduplicator.position())
                        .map(IdempotencyKey::of))
                .doesNotHaveDuplicates();
    }

    @Test
    void headerIsAnIdOnlyIfItIsText() {
        ConsumerRecord<String, String> record = record("orders", 0, 0);
        record.headers()
                .add("text", "m1".getBytes(UTF_8))
                .add("binary", new byte[] {-1})
                .add("null", null);
        assertThat(Stream.of("text", "binary", "null", "absent")
                        .map(name -> KafkaDeduplicator.header(name).apply(record)))
                .containsExactly("m1", null, null, null);
    }

    private void assertWaits(int seconds) {
        assertThat(poll()).isEmpty();
        nanos += Duration.ofSeconds(seconds).toNanos() - 1;
        assertThat(poll()).isEmpty();
        nanos++;
    }

    private KafkaProgress progress(Disposition... dispositions) {
        ConsumerRecords<String, String> polled = poll();
        assertThat(polled).hasSize(dispositions.length);
        return kafka.handle(polled, (messages, records) -> List.of(dispositions));
    }

    /** The mock drops what it has delivered, so the partition's two records are put back first. */
    private ConsumerRecords<String, String> poll() {
        consumer.addRecord(record("orders", 0, 0));
        consumer.addRecord(record("orders", 1, 0));
        return poller.poll(MINUTE);
    }

    private static OffsetAndMetadata offset(long offset) {
        return new OffsetAndMetadata(offset, Optional.of(7), "");
    }

    private static ConsumerRecord<String, String> record(String topic, long offset, long time) {
        return new ConsumerRecord<>(
                topic, 0, offset, time, TimestampType.CREATE_TIME, 0, 0, "", "", new RecordHeaders(), Optional.of(7));
    }
}
