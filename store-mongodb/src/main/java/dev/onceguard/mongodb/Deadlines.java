package dev.onceguard.mongodb;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;

/**
 * Lets a command in a caller's transaction have a deadline of ours.
 *
 * <p>The driver takes a command's timeout from its transaction, even if that has none, and refuses any other. Nor may another thread do
 * the waiting: a command that it sent after the transaction had ended would commit by itself.
 */
final class Deadlines {

    private Deadlines() {}

    /** Whether the application has set one, in the driver's order of precedence. Zero stands for none. */
    static boolean hasOwn(ClientSession session) {
        Long millis = session.getTransactionOptions().getTimeout(MILLISECONDS);
        if (millis == null) {
            millis = session.getOptions().getDefaultTimeout(MILLISECONDS);
        }
        if (millis == null && session.getOriginator() instanceof MongoClient client) {
            millis = client.getTimeout(MILLISECONDS);
        }
        return millis != null && millis > 0;
    }

    /** The same session and transaction, in which the driver finds no timeouts, and so takes the collection's. */
    static ClientSession takingOurs(ClientSession session) {
        return (ClientSession) Proxy.newProxyInstance(
                ClientSession.class.getClassLoader(), new Class<?>[] {ClientSession.class}, (view, method, values) -> {
                    try {
                        return method.getName().equals("getTimeoutContext") ? null : method.invoke(session, values);
                    } catch (InvocationTargetException e) {
                        throw e.getTargetException();
                    }
                });
    }
}
