package dev.onceguard.spring.internal.actuate;

import dev.onceguard.InvalidKeyException;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.StoreUnavailableException;
import java.util.function.Supplier;

/** An operator's request that was not carried out. The message says why, and what to do. */
final class Refused extends RuntimeException {

    private static final long serialVersionUID = 1L;

    static final int BAD_INPUT = 400;
    static final int TURNED_OFF = 403;
    static final int NOT_FOUND = 404;
    static final int CONFLICT = 409;
    static final int GONE = 410;
    static final int UNAVAILABLE = 503;

    final int status;

    Refused(int status, String message) {
        super(message);
        this.status = status;
    }

    static Refused badInput(String message) {
        return new Refused(BAD_INPUT, message);
    }

    /** Runs the request, and turns the guard's refusals into these. */
    static <T> T by(Supplier<T> request) {
        try {
            return request.get();
        } catch (InvalidKeyException | IllegalArgumentException e) {
            throw badInput(String.valueOf(e.getMessage()));
        } catch (OperationInProgressException | ReservationLostException e) {
            throw new Refused(
                    CONFLICT,
                    "Nothing was changed: a lease is running, so the operation may be at work. Look again after its leaseEndsAt.");
        } catch (ResultUnavailableException e) {
            throw new Refused(GONE, String.valueOf(e.getMessage()));
        } catch (StoreUnavailableException e) {
            throw new Refused(UNAVAILABLE, String.valueOf(e.getMessage()));
        } catch (IllegalStateException e) {
            throw new Refused(CONFLICT, String.valueOf(e.getMessage()));
        }
    }
}
