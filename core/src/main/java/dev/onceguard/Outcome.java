package dev.onceguard;

import dev.onceguard.internal.format.Results;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What {@link IdempotencyGuard#begin} found. */
public sealed interface Outcome {

    /** The caller owns the key: it runs the operation, then completes or fails the reservation. */
    final class Started implements Outcome {

        private final Reservation reservation;

        Started(Reservation reservation) {
            this.reservation = reservation;
        }

        /** The caller's hold on the key. Close it, or the guard renews it until {@code maxRunTime}. */
        public Reservation reservation() {
            return reservation;
        }

        @Override
        public String toString() {
            return "Started[attempt " + reservation.attempt() + "]";
        }
    }

    /** The operation ran before and does not run again. */
    final class Replay implements Outcome {

        private final byte @Nullable [] stored;
        private final @Nullable IdempotencyException unfinished;
        private final Settings settings;

        private Replay(byte @Nullable [] stored, @Nullable IdempotencyException unfinished, Settings settings) {
            this.settings = settings;
            this.stored = stored;
            this.unfinished = unfinished;
        }

        static Replay of(byte @Nullable [] stored, Settings settings) {
            return new Replay(stored, null, settings);
        }

        static Replay unfinished(IdempotencyException reason) {
            return new Replay(null, reason, Settings.DEFAULTS);
        }

        /**
         * False if the operation cannot go on: it stopped after a commit, or its steps were erased or are unreadable. Only
         * {@code beginAll} returns such a one: {@code begin} throws.
         */
        public boolean completed() {
            return unfinished == null;
        }

        /**
         * Returns the first answer, which is null if the operation returned null.
         *
         * @throws ResultUnavailableException if there is none, it was not kept, or the codec cannot decode it
         */
        public <T extends @Nullable Object> T value(ResultCodec<T> codec) {
            Objects.requireNonNull(codec, "codec");
            requireCompleted();
            return Codecs.decode(settings.reading(codec, stored), stored);
        }

        void requireCompleted() {
            if (unfinished != null) {
                throw unfinished;
            }
        }

        boolean isAvailable() {
            return Results.isAvailable(stored);
        }

        @Override
        public String toString() {
            return completed() ? "Replay" : "Replay[not completed]";
        }
    }

    /** Another owner is running the operation. */
    final class InProgress implements Outcome {

        private final Duration retryAfter;
        private final Duration age;

        InProgress(Duration retryAfter, Duration age) {
            this.retryAfter = retryAfter;
            this.age = age;
        }

        /** The time left on the owner's lease. The answer may be ready sooner, and the owner may renew. */
        public Duration retryAfter() {
            return retryAfter;
        }

        /** How long the owner's attempt has run, or zero if that is not known, as for any attempt but the first. */
        public Duration age() {
            return age;
        }

        @Override
        public String toString() {
            return "InProgress[retry after " + retryAfter + "]";
        }
    }

    /** The key was first used with another payload. */
    final class Mismatch implements Outcome {

        Mismatch() {}

        @Override
        public String toString() {
            return "Mismatch";
        }
    }
}
