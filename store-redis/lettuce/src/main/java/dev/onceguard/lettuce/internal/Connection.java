package dev.onceguard.lettuce.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Deadline;
import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisConnectionStateListener;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A Lettuce connection that ends with its socket, for one thread at a time.
 *
 * <p>Left alone, Lettuce would reconnect, perhaps to another server, and send again whatever had no reply. A WAIT would then
 * vouch for writes that its server never saw. The option against that belongs to the application's client, so this closes the
 * connection when it hears of the loss, which is before Lettuce plans to reconnect.
 */
final class Connection {

    private static final int SLOWEST_BYTES_PER_MILLI = 1024;

    private final StatefulRedisConnection<String, String> lettuce;
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile List<AsyncCommand<String, String, Object>> inFlight = List.of();

    /** Keeps the adapter, which is shared only weakly, for as long as the client keeps this connection. */
    @SuppressWarnings({"unused", "FieldCanBeLocal"})
    private final LettuceClient adapter;

    Connection(StatefulRedisConnection<String, String> lettuce, LettuceClient adapter) {
        this.lettuce = lettuce;
        this.adapter = adapter;
        lettuce.addListener(new RedisConnectionStateListener() {
            @Override
            public void onRedisDisconnected(RedisChannelHandler<?, ?> lost) {
                close();
            }
        });
    }

    boolean isOpen() {
        return !closed.get() && lettuce.isOpen();
    }

    /** As {@link dev.onceguard.redis.internal.client.Session#send}. Any failure closes the connection. */
    List<Object> send(List<Command> commands, Duration mayBlock) {
        List<Object> replies = new ArrayList<>(commands.size());
        int mostAtOnce = lettuce.getOptions().getRequestQueueSize();
        try {
            while (replies.size() < commands.size()) {
                List<Command> rest = commands.subList(replies.size(), commands.size());
                exchange(rest.subList(0, Math.min(rest.size(), mostAtOnce)), mayBlock, replies);
            }
            return replies;
        } catch (Throwable e) {
            close();
            // A server that hangs up may say why in its last reply.
            if (!replies.isEmpty() && replies.get(replies.size() - 1) instanceof RuntimeException error) {
                e.addSuppressed(error);
            }
            throw e;
        } finally {
            inFlight = List.of();
        }
    }

    /** Does not wait, so an event loop may call it. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void close() {
        if (closed.compareAndSet(false, true)) {
            // Under some of the application's options, Lettuce would drop them without a word.
            inFlight.forEach(command -> command.cancel(false));
            // Lettuce warns of a second close, and its client's shutdown may have been the first.
            if (!(lettuce instanceof RedisChannelHandler<?, ?> handler && handler.isClosed())) {
                lettuce.closeAsync();
            }
        }
    }

    private void exchange(List<Command> commands, Duration mayBlock, List<Object> replies) {
        List<AsyncCommand<String, String, Object>> sent = new ArrayList<>(commands.size());
        long bytes = 0;
        for (Command command : commands) {
            sent.add(translate(command));
            for (byte[] word : command.words()) {
                bytes += word.length;
            }
        }
        inFlight = sent;
        if (closed.get()) {
            throw new RedisConnectionException("The connection to Redis was lost");
        }
        lettuce.dispatch(sent);
        awaitAll(sent, Deadline.LONGEST_SILENCE.plus(mayBlock).plusMillis(bytes / SLOWEST_BYTES_PER_MILLI));
        sent.forEach(command -> replies.add(replyTo(command)));
    }

    private static AsyncCommand<String, String, Object> translate(Command command) {
        List<byte[]> words = command.words();
        CommandArgs<String, String> arguments = new CommandArgs<>(StringCodec.UTF8);
        for (int i = 1; i < words.size(); i++) {
            arguments.add(words.get(i));
        }
        // One of Lettuce's own constants, by which it keeps its metrics.
        CommandType type = CommandType.valueOf(new String(words.get(0), US_ASCII));
        return new AsyncCommand<>(new io.lettuce.core.protocol.Command<>(type, new ReplyOutput(), arguments));
    }

    /** Wakes only for the last reply, and goes on for as long as earlier ones keep coming. */
    private static void awaitAll(List<? extends Future<?>> sent, Duration silence) {
        long answered = 0;
        while (!await(sent.get(sent.size() - 1), silence)) {
            long before = answered;
            answered = sent.stream().filter(Future::isDone).count();
            if (answered == before) {
                throw new RedisConnectionException("Redis did not answer for " + silence.toMillis() + " ms");
            }
        }
    }

    /** An interrupt is kept for later. To leave now would leave open whether a key is claimed, until its lease ends. */
    private static boolean await(Future<?> reply, Duration timeout) {
        long end = System.nanoTime() + timeout.toNanos();
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    reply.get(end - System.nanoTime(), NANOSECONDS);
                    return true;
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } catch (ExecutionException | CancellationException | TimeoutException e) {
            return reply.isDone();
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private static Object replyTo(AsyncCommand<String, String, Object> command) {
        if (!command.isDone()) {
            // The last command has failed ahead of it.
            command.cancel(false);
        }
        try {
            return command.join();
        } catch (CancellationException e) {
            throw new RedisConnectionException("The connection to Redis was lost");
        } catch (CompletionException e) {
            if (e.getCause() instanceof RedisCommandExecutionException error) {
                return error;
            }
            throw new RedisConnectionException("The connection to Redis failed: " + e.getCause(), e.getCause());
        }
    }
}
