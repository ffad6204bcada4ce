package dev.onceguard.testkit.internal.check;

import dev.onceguard.Outcome;
import dev.onceguard.Run;
import dev.onceguard.StoredResponse;
import dev.onceguard.message.Disposition;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Takes what a call returns as its client would. Onceguard's own types tell a first run from a replay, or say to come back. */
public final class Answers {

    /** The client retries. Its message is told as it is. */
    static final class NoAnswer extends RuntimeException {
        private static final long serialVersionUID = 1L;

        final int status;

        private NoAnswer(String message, int status, @Nullable Throwable cause) {
            super(message, cause);
            this.status = status;
        }
    }

    private Answers() {}

    /** Throws for a status after which a client tries again, or is left not knowing the outcome. */
    public static void requireFinal(int status, @Nullable Throwable cause) {
        if (status >= 500 || status == 408 || status == 409 || status == 410 || status == 425 || status == 429) {
            throw new NoAnswer("HTTP " + status, status, cause);
        }
    }

    static @Nullable Object of(@Nullable Object returned) throws Throwable {
        if (returned instanceof CompletionStage<?> stage) {
            return await(stage.toCompletableFuture());
        } else if (returned instanceof Future<?> future) {
            return await(future);
        } else if (returned instanceof Run<?> run) {
            return of(run.value());
        } else if (returned instanceof List<?> many) {
            List<@Nullable Object> answers = new ArrayList<>();
            for (Object each : many) {
                answers.add(of(each));
            }
            return answers;
        } else if (returned instanceof StoredResponse response) {
            requireFinal(response.status(), null);
        } else if (returned == Disposition.RETRY_LATER || returned instanceof Outcome.InProgress) {
            throw new NoAnswer("word to retry later", 0, null);
        }
        return returned == Disposition.DUPLICATE ? Disposition.HANDLED : returned;
    }

    private static @Nullable Object await(Future<?> future) throws Throwable {
        try {
            return of(future.get());
        } catch (ExecutionException e) {
            throw e.getCause() != null ? e.getCause() : e;
        }
    }
}
