package dev.onceguard.checked;

/** A service that is a class, and whose count is a plain field. */
class Mailer {

    volatile int sent;

    synchronized void send() {
        sent = sent + 1;
    }
}
