package dev.onceguard.testservers;

import java.io.IOException;
import java.util.function.Consumer;

/** The ways to start one kind of server. Each returns a URL with credentials once the server answers. */
interface ServerRecipe {
    String startContainer();

    /** {@code started} is given the process. */
    String startProcess(Consumer<LoopbackProcess> started) throws IOException, NotInstalledException;
}
