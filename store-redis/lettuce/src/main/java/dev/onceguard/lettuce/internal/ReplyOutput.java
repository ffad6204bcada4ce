package dev.onceguard.lettuce.internal;

import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.CommandOutput;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads any reply as null, a Long, a byte[] or a list of those. Lettuce announces a map as a list of twice its size. */
final class ReplyOutput extends CommandOutput<String, String, Object> {

    private record Unfinished(List<@Nullable Object> elements, int size) {}

    private final Deque<Unfinished> lists = new ArrayDeque<>(2);

    ReplyOutput() {
        super(StringCodec.UTF8, null);
    }

    @Override
    public void set(@Nullable ByteBuffer buffer) {
        byte[] bytes = null;
        if (buffer != null) {
            bytes = new byte[buffer.remaining()];
            buffer.get(bytes);
        }
        add(bytes);
    }

    @Override
    public void set(long number) {
        add(number);
    }

    @Override
    public void multi(int size) {
        List<@Nullable Object> elements = size < 0 ? null : new ArrayList<>(size);
        add(elements);
        if (elements != null && size > 0) {
            lists.push(new Unfinished(elements, size));
        }
    }

    private void add(@Nullable Object value) {
        Unfinished list = lists.peek();
        if (list == null) {
            output = value;
            return;
        }
        list.elements().add(value);
        if (list.elements().size() == list.size()) {
            lists.pop();
        }
    }
}
