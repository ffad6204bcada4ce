package dev.onceguard.servlet;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The way from the application to the container's response. Everything passes at once, except a call that would let the
 * client see the end of the response: that has to follow the record.
 *
 * <p>A close or a flush sends the end for certain, so the record is made on the spot. After the last byte of a known length, or
 * a redirect, some containers send nothing yet and still turn an exception into a 500. Such a call is held back until
 * the outcome is known.
 */
final class Output {

    interface Call {
        void run() throws IOException;
    }

    private final Recording recording;
    private final Runnable record;
    private final AtomicReference<@Nullable Call> held = new AtomicReference<>();
    private volatile boolean mayHold = true;
    private volatile boolean released;
    private volatile boolean discarding;
    private volatile boolean abandoned;
    private volatile @Nullable IOException disconnect;

    Output(Recording recording, Runnable record) {
        this.recording = recording;
        this.record = record;
    }

    /** A client that has gone is kept from the application, so that it finishes an answer which a retry can be given. */
    void send(Call call) throws IOException {
        if (isHolding() || discarding) {
            return;
        }
        if (released) {
            call.run();
            return;
        }
        try {
            if (disconnect == null) {
                call.run();
            }
        } catch (IOException e) {
            disconnect = e;
        }
        IOException gone = disconnect;
        if (gone != null && !recording.isReplayable()) {
            abandon();
            throw gone;
        }
    }

    /** For a call that sends the end for certain. */
    void sendLast(Call call) throws IOException {
        record.run();
        send(call);
    }

    /** For a call that may send the end. */
    void hold(Call call) throws IOException {
        if (mayHold && !released) {
            held.compareAndSet(null, call);
        } else {
            sendLast(call);
        }
    }

    /** An asynchronous response may end where the filter cannot make a held call any more. */
    void stopHolding() {
        mayHold = false;
        if (isHolding()) {
            record.run();
        }
    }

    boolean mayHold() {
        return mayHold;
    }

    boolean isHolding() {
        return held.get() != null;
    }

    /** Whether what the application writes still belongs to the answer. */
    boolean isOpen() {
        return !released && !isHolding();
    }

    /** The record is made, so a held call may go. */
    void release() {
        released = true;
        Call call = held.getAndSet(null);
        try {
            if (call != null) {
                send(call);
            }
        } catch (IOException e) {
            Log.LOGGER.log(System.Logger.Level.DEBUG, "The client has gone", e);
        }
    }

    /** The filter has sent an answer of its own. */
    void discard() {
        discarding = true;
    }

    /** The application knows that its client has gone, so neither its answer nor its exception means anything. */
    void abandon() {
        abandoned = true;
    }

    boolean isAbandoned() {
        return abandoned;
    }
}
