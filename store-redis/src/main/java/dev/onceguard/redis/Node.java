package dev.onceguard.redis;

import java.util.Map;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.Builder;
import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.CommandObject;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.Response;

/** One server. */
interface Node {

    /** Borrows one connection until the pipeline is closed. */
    AbstractPipeline open();

    default <T> T ask(CommandArguments command, Builder<T> reader) {
        try (AbstractPipeline pipeline = open()) {
            Response<T> response = pipeline.executeCommand(new CommandObject<>(command, reader));
            pipeline.sync();
            return response.get();
        }
    }

    /** Returns the setting, or "" if the server has none of that name. Throws where CONFIG is hidden. */
    default String setting(String name) {
        Map<String, String> found =
                ask(new CommandArguments(Command.CONFIG).add("GET").add(name), BuilderFactory.STRING_MAP);
        return found.getOrDefault(name, "");
    }
}
