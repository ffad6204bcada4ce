package dev.onceguard.shop;

/** A mail service. Like a real one, it sends once for each key. */
interface Mailer {

    void sendReceipt(String idempotencyKey, Order order);
}
