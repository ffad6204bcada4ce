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

/** Gives the shop a provider with books of its own, and stops each request for good at the point that its key names. */
class Stops implements IdempotencyListener, TransactionExecutionListener, Provider {

    enum Point {
        CLAIMED,
        CHARGED,
        CHARGE_STORED,
        ORDER_INSERTED,
        ORDER_COMMITTED,
        ANSWER_STORED
    }

    static final String BOOKS = "CREATE TABLE requests_to_provider (idempotency_key VARCHAR(40), point VARCHAR(40))";

    private static volatile boolean stopping;

    private final String url;

    Stops(String url) {
        this.url = url;
    }

    /** Takes a JDBC URL, and serves until it is killed. */
    public static void main(String[] args) {
        stopping = true;
        System.out.println("port " + portOf(start(args[0], "--onceguard.lease=1s")));
    }

    static ConfigurableApplicationContext start(String url, String setting) {
        return new SpringApplicationBuilder(Shop.class)
                .initializers((GenericApplicationContext shop) ->
                        shop.registerBean(Stops.class, () -> new Stops(url), bean -> bean.setPrimary(true)))
                .run(
                        "--server.port=0",
                        "--logging.level.root=warn",
                        "--spring.datasource.url=" + url,
                        "--onceguard.jdbc.initialize-schema=always",
                        setting);
    }

    static int portOf(ConfigurableApplicationContext shop) {
        return shop.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
    }

    @Override
    public String charge(String key, long cents) {
        stopAt(Point.CLAIMED);
        new JdbcTemplate(new DriverManagerDataSource(url))
                .update("INSERT INTO requests_to_provider VALUES (?, ?)", key, point());
        stopAt(Point.CHARGED);
        return "charge-" + key;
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
        if (stopping && point.name().equals(point())) {
            System.out.println("stopped at " + point);
            new Semaphore(0).acquireUninterruptibly();
        }
    }

    private static String point() {
        return RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current
                ? current.getRequest().getHeader("Idempotency-Key")
                : null;
    }
}
