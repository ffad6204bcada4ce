package dev.onceguard.testservers;

import java.io.IOException;

/** The ways to start one kind of server. Each returns a URL with credentials once the server answers. */
interface ServerRecipe {
    String startContainer();

    String startProcess() throws IOException, NotInstalledException;
}
