package dev.onceguard.json;

import java.io.IOException;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;

/** Tokens from Jackson 3. */
final class Jackson3Tokens implements Tokens {

    // A table of names would keep parts of payloads, and refuse some documents by the luck of its hash seed.
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(MAX_DEPTH)
                    .maxNumberLength(MAX_NUMBER_LENGTH)
                    .maxNameLength(MAX_NAME_LENGTH)
                    .maxStringLength(MAX_STRING_LENGTH)
                    .maxDocumentLength(-1)
                    .maxTokenCount(-1)
                    .build())
            .build();

    private final JsonParser parser;

    Jackson3Tokens(String json) {
        parser = FACTORY.createParser(ObjectReadContext.empty(), json);
    }

    @Override
    public Kind next() throws IOException {
        try {
            return Kind.of(parser.nextToken());
        } catch (JacksonException e) {
            throw new IOException(e);
        }
    }

    @Override
    public String text() throws IOException {
        try {
            return parser.getString();
        } catch (JacksonException e) {
            throw new IOException(e);
        }
    }

    @Override
    public void close() {
        parser.close();
    }
}
