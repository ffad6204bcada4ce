package dev.onceguard.jdbc.internal.record;

import dev.onceguard.store.RecordId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/** Cuts a batch into statements. They go in the order of their ids, so that overlapping batches cannot deadlock. */
public final class Chunks {

    public static final int MAX_ROWS = 500;

    /** Doubled by a driver and with its SQL text, this still fits a packet of 1 MiB. A larger item goes alone. */
    private static final int MAX_BYTES = 256 * 1024;

    public interface Sender<T, R, X extends Exception> {
        List<R> send(List<T> chunk) throws X;
    }

    private Chunks() {}

    /** Returns the answers in the order of {@code items}. No chunk has an id twice. */
    public static <T, R, X extends Exception> List<R> send(
            List<T> items, Function<T, RecordId> id, ToIntFunction<T> bytes, Sender<T, R, X> sender) throws X {
        if (items.size() == 1) {
            return sender.send(items);
        }
        List<Integer> order = IntStream.range(0, items.size())
                .boxed()
                .sorted(Comparator.comparing(i -> id.apply(items.get(i))))
                .toList();
        List<R> answers = new ArrayList<>(Collections.nCopies(items.size(), null));
        int next = 0;
        while (next < order.size()) {
            List<T> chunk = new ArrayList<>();
            long size = 0;
            for (int i = next; i < order.size() && chunk.size() < MAX_ROWS; i++) {
                T item = items.get(order.get(i));
                size += bytes.applyAsInt(item);
                if (!chunk.isEmpty()
                        && (size > MAX_BYTES || id.apply(item).equals(id.apply(chunk.get(chunk.size() - 1))))) {
                    break;
                }
                chunk.add(item);
            }
            for (R answer : sender.send(chunk)) {
                answers.set(order.get(next++), answer);
            }
        }
        return answers;
    }
}
