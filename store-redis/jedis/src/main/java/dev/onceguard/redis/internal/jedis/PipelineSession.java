package dev.onceguard.redis.internal.jedis;

import static java.lang.System.Logger.Level.DEBUG;

import dev.onceguard.internal.Log;
import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Session;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.Response;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.exceptions.JedisException;

/** For a client that shows neither its pool nor its connections, and so keeps its own timeouts. */
record PipelineSession(AbstractPipeline pipeline) implements Session {

    @Override
    public List<Object> send(List<Command> commands, Duration mayBlock) {
        List<Response<Object>> responses = new ArrayList<>();
        commands.forEach(command -> responses.add(pipeline.sendCommand(JedisClient.arguments(command))));
        pipeline.sync();
        return responses.stream().map(PipelineSession::replyOrError).toList();
    }

    /** Every pool drops a connection on which a read has failed, as the one after QUIT does. */
    @Override
    public void discard() {
        try {
            send(List.of(Command.of("QUIT"), Command.of("PING")), Duration.ZERO);
        } catch (JedisException expected) {
            // The connection is now marked as broken.
        }
    }

    @Override
    public void close() {
        try {
            pipeline.close();
        } catch (JedisException e) {
            // Closing reads the replies that are still due, and so repeats a failure that was already dealt with.
            Log.write(DEBUG, "A broken connection was dropped", e);
        }
    }

    private static Object replyOrError(Response<Object> response) {
        try {
            return JedisClient.flat(response.get());
        } catch (JedisDataException e) {
            return e;
        }
    }
}
