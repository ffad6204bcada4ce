package dev.onceguard.servlet.internal.response;

import dev.onceguard.internal.Log;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The way from the application to the container's response. Everything passes at once, except a call that would let the
 * client see the end of the response: that has to follow the record.
 *
 * <p>A close or a flush sends the end for certain, so the record is made on the spot. After the last byte of a known length, or
 * a redirect, some containers send nothing yet and still turn an exception into a 500. Such a call is held back until
 *  the outcome is known.
 *
 * <p>Behind a filter that buffers the response, even a close may send nothing, and the answer can still change or fail. There
 * it is held back too, but leaves the response uncommitted.
 */
public final class Output {

    interface Call {
        void run() throws IOException;
    }

    private final Recording recording;
    private final Runnable record;
    private final BooleanSupplier buffered;
    private final AtomicReference<@Nullable Call> held = new AtomicReference<>();
    private volatile boolean mayHold = true;
    private volatile boolean heldCommits;
    private volatile boolean released;
    private volatile boolean discarding;
    private volatile boolean sending;
    private volatile boolean abandoned;
    private volatile @Nullable IOException disconnect;

    public Output(Recording recording, Runnable record, BooleanSupplier buffered) {
        this.buffered = buffered;
        this.recording = recording;
        this.record = record;
    }

    /** A client that has gone is kept from the application, so that it finishes an answer which a retry can be given. */
    void send(Call call) throws IOException {
        if (isHolding() || discarding) {
            return;
        }
        if (released) {
            // By now the container may have given the response of a client that has gone to another request.
            IOException told = disconnect;
            if (told != null) {
                throw told;
            }
            call.run();
            return;
        }
        try {
            if (disconnect == null) {
                sending = true;
                call.run();
            }
        } catch (IOException e) {
            disconnect = e;
        } finally {
            sending = false;
        }
        IOException gone = disconnect;
        if (gone != null && !recording.isReplayable()) {
            abandon();
            throw gone;
        }
    }

    /** For a call that sends the end, unless a filter further out buffers it. */
    void sendLast(Call call) throws IOException {
        if (mayHold && !released && !isAsIfCommitted() && buffered.getAsBoolean()) {
            hold(call, false);
        } else {
            record.run();
            send(call);
        }
    }

    /** For a call that may send the end of the body. */
    void hold(Call call) throws IOException {
        hold(call, !buffered.getAsBoolean());
    }

    void hold(Call call, boolean commits) throws IOException {
        if (!mayHold || released) {
            sendLast(call);
        } else if (held.compareAndSet(null, call)) {
            heldCommits = commits;
        }
    }

    /** Whether the held call would have committed the response. */
    boolean isAsIfCommitted() {
        return isHolding() && heldCommits;
    }

    /** The body is given up for another answer, so its end must not follow. */
    public void dropUncommittedEnd() {
        if (!heldCommits) {
            held.set(null);
        }
    }

    /** An asynchronous response may end where the filter cannot make a held call any more. */
    public void stopHolding() {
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
    public void release() {
        released = true;
        Call call = held.getAndSet(null);
        try {
            if (call != null) {
                send(call);
            }
        } catch (IOException e) {
            Log.write(System.Logger.Level.DEBUG, "The client has gone", e);
        }
    }

    /** The filter has sent an answer of its own. */
    public void discard() {
        discarding = true;
    }

    /** The application knows that its client has gone, so neither its answer nor its exception means anything. */
    public void abandon() {
        abandoned = true;
    }

    /** A container tells other threads of a failed write before that write has returned. */
    public boolean clientMayHaveGone() {
        return sending || disconnect != null;
    }

    public boolean isAbandoned() {
        return abandoned;
    }
}
