package dev.onceguard.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadConstraints;
import java.io.IOException;

/** Tokens from Jackson 2. */
final class Jackson2Tokens implements Tokens {

    // A table of names would keep parts of payloads, and refuse some documents by the luck of its hash seed.
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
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

    Jackson2Tokens(String json) throws IOException {
        parser = FACTORY.createParser(json);
    }

    @Override
    public Kind next() throws IOException {
        return Kind.of(parser.nextToken());
    }

    @Override
    public String text() throws IOException {
        return parser.getText();
    }

    @Override
    public void close() throws IOException {
        parser.close();
    }
}
