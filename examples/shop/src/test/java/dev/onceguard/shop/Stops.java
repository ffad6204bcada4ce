package dev.onceguard.shop;

import dev.onceguard.IdempotencyEvent;
import dev.onceguard.IdempotencyListener;
import java.util.concurrent.Semaphore;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Gives the shop a provider and a mailer with books of their own, and stops each order for good at the point that ends its name. */
class Stops implements IdempotencyListener, TransactionExecutionListener, Provider, Mailer {

    enum Point {
        CLAIMED,
        CHARGED,
        CHARGE_STORED,
        ORDER_INSERTED,
        ORDER_COMMITTED,
        ANSWER_STORED,
        RECEIPT_DUE,
        RECEIPT_SENT
    }

    static final String BOOKS =
            "CREATE TABLE requests (service VARCHAR(10), idempotency_key VARCHAR(40), subject VARCHAR(40))";

    private static volatile boolean stopping;

    private final String url;

    Stops(String url) {
        this.url = url;
    }

    /** Takes a JDBC URL, and serves until it is killed. */
    public static void main(String[] args) {
        stopping = true;
        System.out.println("port " + portOf(start(args[0])));
    }

    static ConfigurableApplicationContext start(String url) {
        return new SpringApplicationBuilder(Shop.class)
                .initializers((GenericApplicationContext shop) ->
                        shop.registerBean(Stops.class, () -> new Stops(url), bean -> bean.setPrimary(true)))
                .run(
                        "--server.port=0",
                        "--logging.level.root=warn",
                        "--spring.datasource.url=" + url,
                        "--onceguard.jdbc.initialize-schema=always",
                        "--spring.datasource.hikari.maximum-pool-size=20",
                        "--onceguard.lease=1s",
                        "--onceguard.wait-for-result=30s",
                        "--onceguard.outbox.takeover-after=1s",
                        "--onceguard.outbox.threads=20",
                        // So that each receipt meets its stop, the survivor runs none until the kill.
                        "--onceguard.outbox.auto-startup=" + stopping);
    }

    static int portOf(ConfigurableApplicationContext shop) {
        return shop.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
    }

    @Override
    public String charge(String key, long cents) {
        stopAt(Point.CLAIMED);
        book("provider", key, String.valueOf(cents));
        stopAt(Point.CHARGED);
        return "charge-" + key;
    }

    @Override
    public void sendReceipt(String key, Order order) {
        stopAt(Point.RECEIPT_DUE, order.item());
        book("mailer", key, order.id());
        stopAt(Point.RECEIPT_SENT, order.item());
    }

    private void book(String service, String key, String subject) {
        new JdbcTemplate(new DriverManagerDataSource(url))
                .update("INSERT INTO requests VALUES (?, ?, ?)", service, key, subject);
    }

    @Override
    public void afterBegin(TransactionExecution transaction, Throwable failure) {
        stopAt(Point.CHARGE_STORED);
    }

    @Override
    public void beforeCommit(TransactionExecution transaction) {
        stopAt(Point.ORDER_INSERTED);
    }

    @Override
    public void afterCommit(TransactionExecution transaction, Throwable failure) {
        stopAt(Point.ORDER_COMMITTED);
    }

    @Override
    public void onEvent(IdempotencyEvent event) {
        stopAt(Point.ANSWER_STORED);
    }

    private static void stopAt(Point point) {
        if (RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current) {
            stopAt(point, current.getRequest().getHeader("Idempotency-Key"));
        }
    }

    private static void stopAt(Point point, String order) {
        if (stopping && order.endsWith("/" + point)) {
            System.out.println("stopped at " + order);
            new Semaphore(0).acquireUninterruptibly();
        }
    }
}
