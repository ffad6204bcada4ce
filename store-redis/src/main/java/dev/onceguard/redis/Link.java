package dev.onceguard.redis;

import static java.lang.System.Logger.Level.DEBUG;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.Builder;
import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.CommandObject;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.Response;
import redis.clients.jedis.exceptions.JedisException;

/** One borrowed connection. Only what is asked on it is sure to be about the server that ran its scripts. */
final class Link implements AutoCloseable {

    private final AbstractPipeline pipeline;
    private final Loan loan;
    private final Map<String, Response<String>> infoBySection = new HashMap<>();

    Link(AbstractPipeline pipeline, Loan loan) {
        this.pipeline = pipeline;
        this.loan = loan;
    }

    /** The reply can be read after the next {@link #flush}. */
    Response<Object> queue(CommandArguments command) {
        loan.beforeWriting(command);
        return pipeline.sendCommand(command);
    }

    void flush() {
        loan.beforeReading();
        pipeline.sync();
    }

    /** For a command that the server holds back on purpose. */
    void allowSilence(Duration span) {
        loan.allowSilence(span);
    }

    <T> T ask(CommandArguments command, Builder<T> reader) {
        Response<T> response = pipeline.executeCommand(new CommandObject<>(command, reader));
        flush();
        return response.get();
    }

    /** Lets a section of INFO travel with the commands that are queued, so that {@link #info} takes no round trip. */
    void queueInfo(String section) {
        infoBySection.put(
                section, pipeline.executeCommand(new CommandObject<>(infoOn(section), BuilderFactory.STRING)));
    }

    /** Returns the section as it was last queued, or else asks for it. */
    Info info(String section) {
        Response<String> queued = infoBySection.get(section);
        return Info.of(() -> queued != null ? queued.get() : ask(infoOn(section), BuilderFactory.STRING));
    }

    /** Returns the setting, or "" if the server has none of that name. Throws where CONFIG is hidden. */
    String setting(String name) {
        return ask(new CommandArguments(Command.CONFIG).add("GET").add(name), BuilderFactory.STRING_MAP)
                .getOrDefault(name, "");
    }

    /**
     * Keeps the connection from going back to its pool. Not every client shows its connections, but every pool drops
     * one on which a read has failed, as the one after QUIT does.
     */
    void hangUp() {
        try {
            queue(new CommandArguments(() -> new byte[] {'Q', 'U', 'I', 'T'}));
            queue(new CommandArguments(Command.PING));
            flush();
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
        } finally {
            loan.end();
        }
    }

    private static CommandArguments infoOn(String section) {
        return new CommandArguments(Command.INFO).add(section);
    }
}
