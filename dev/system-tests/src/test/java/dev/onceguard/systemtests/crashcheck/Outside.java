package dev.onceguard.systemtests.crashcheck;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A payment provider and a mailer that, like the real ones, act once for each key. */
final class Outside {

    interface Provider {
        String charge(String key, long cents) throws IOException;

        void refund(String charge) throws IOException;
    }

    interface Mailer {
        void send(String key, String text);
    }

    private final Map<String, Long> charges = new HashMap<>();
    private final Map<String, String> mails = new HashMap<>();

    final Provider provider = new Provider() {
        @Override
        public String charge(String key, long cents) {
            charges.putIfAbsent(key, cents);
            return "ch-" + key;
        }

        @Override
        public void refund(String charge) {
            charges.replace(charge.substring("ch-".length()), 0L);
        }
    };

    final Mailer mailer = mails::putIfAbsent;

    void clear() {
        charges.clear();
        mails.clear();
    }

    /** The cents taken, and the mails sent. */
    List<Long> effects() {
        return List.of(charges.values().stream().mapToLong(Long::longValue).sum(), (long) mails.size());
    }
}
