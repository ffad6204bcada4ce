package dev.onceguard.servlet;

import jakarta.servlet.ServletContext;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Where a request's bodies are kept.
 *
 * @param directory null for the container's own
 */
record BodyStorage(MemoryBudget memory, @Nullable Path directory, ServletContext context) {

    SpillFile newFile() throws IOException {
        return SpillFile.createIn(spillDirectory());
    }

    void reportFailure(String consequence, IOException cause) {
        Log.LOGGER.log(
                System.Logger.Level.WARNING,
                "A body could not be written to " + spillDirectory() + ", so " + consequence
                        + ". Free space there, or give the filter another spillDirectory.",
                cause);
    }

    private Path spillDirectory() {
        if (directory != null) {
            return directory;
        }
        // An embedded container's folder is often under /tmp, where a cleaner may have removed it.
        return context.getAttribute(ServletContext.TEMPDIR) instanceof File own && own.isDirectory()
                ? own.toPath()
                : Path.of(System.getProperty("java.io.tmpdir"));
    }
}
