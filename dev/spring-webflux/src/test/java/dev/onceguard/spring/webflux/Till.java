package dev.onceguard.spring.webflux;

import dev.onceguard.PayloadMismatchException;
import dev.onceguard.Reservation;
import dev.onceguard.spring.CurrentReservation;
import dev.onceguard.spring.Idempotent;
import jakarta.validation.Valid;
import jakarta.validation.constraints.AssertTrue;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** One handler for each way to write one. */
@RestController
class Till {
    static final AtomicInteger RUNS = new AtomicInteger();
    static final Set<String> TAKEN = ConcurrentHashMap.newKeySet();
    static volatile Mono<?> provider = Mono.empty();

    record Order(String id, int cents) {
        @AssertTrue
        public boolean isAcceptable() {
            return cents > 0 && !TAKEN.contains(id);
        }
    }

    record Receipt(int number, int cents) {}

    record Unwritable(String text) {
        @Override
        public String text() {
            throw new IllegalStateException("It cannot be written");
        }
    }

    private final DatabaseClient database;

    Till(DatabaseClient database) {
        this.database = database;
    }

    @PostMapping("/orders")
    @Idempotent
    Mono<Receipt> place(@RequestBody Mono<Order> order) {
        return order.flatMap(this::charge);
    }

    @PostMapping("/value")
    @Idempotent
    @ResponseStatus(HttpStatus.CREATED)
    Receipt value(@RequestBody Order order) {
        return new Receipt(
                RUNS.incrementAndGet(), CurrentReservation.get().orElseThrow().attempt());
    }

    @PostMapping("/entity")
    @Idempotent
    Mono<ResponseEntity<String>> entity(
            @RequestParam int status, @RequestHeader(name = "Account", required = false) String account) {
        RUNS.incrementAndGet();
        return Mono.deferContextual(context -> ReactiveSecurityContextHolder.getContext()
                .map(security -> ResponseEntity.status(status)
                        .header("Location", "/orders/7")
                        .body(security.getAuthentication().getName()
                                + context.get(Reservation.class).attempt())));
    }

    @PostMapping("/declined")
    @Idempotent
    Mono<Receipt> declined() {
        RUNS.incrementAndGet();
        return Mono.error(new ResponseStatusException(HttpStatus.PAYMENT_REQUIRED));
    }

    @PostMapping("/optional")
    @Idempotent(keyRequired = false, scope = "#request.headers.getFirst('Caller')")
    Mono<Receipt> optional(@RequestBody Order order) {
        return charge(order);
    }

    @PostMapping("/form")
    @Idempotent
    Mono<Receipt> form(@ModelAttribute Order order) {
        return charge(order);
    }

    @PostMapping("/secured")
    @Idempotent
    @PreAuthorize("hasAuthority('SCOPE_pay') and #order.cents < 1000")
    Mono<Receipt> secured(@Valid @RequestBody Order order) {
        TAKEN.add(order.id());
        return charge(order);
    }

    @PostMapping("/by-id")
    @Idempotent(key = "#order.id")
    @PreAuthorize("hasAuthority('SCOPE_pay')")
    @ResponseStatus(HttpStatus.CREATED)
    Mono<Receipt> byId(@Valid @RequestBody Order order, ServerWebExchange exchange) {
        return charge(order);
    }

    @PostMapping("/by-hand")
    @Idempotent(scope = "#shop")
    Mono<Receipt> byHand(@RequestParam String shop, ServerWebExchange exchange) {
        return exchange.getFormData()
                .flatMap(form -> charge(new Order(shop, Integer.parseInt(form.getFirst("cents")))));
    }

    @PostMapping("/writes-itself")
    @Idempotent
    Mono<Void> writesItself(ServerWebExchange exchange) {
        return Mono.error(new PayloadMismatchException());
    }

    @PostMapping("/by-publisher")
    @Idempotent(scope = "#exchange.principal")
    Mono<Receipt> byPublisher(@RequestBody Order order, ServerWebExchange exchange) {
        return charge(order);
    }

    @PostMapping("/indirect")
    Mono<Receipt> unguarded() {
        return Mono.error(new PayloadMismatchException());
    }

    @PostMapping("/throws")
    @Idempotent
    Receipt throwsTheGuards() {
        throw new PayloadMismatchException();
    }

    @PostMapping("/saved")
    @Idempotent
    @Transactional
    Mono<ResponseEntity<String>> saved(@RequestBody Order order, @RequestHeader("X-Request-Id") int status) {
        return database.sql("insert into sales values (:id)")
                .bind("id", order.id())
                .then()
                .then(charge(order))
                .thenReturn(ResponseEntity.status(status).body("saved"));
    }

    /** Its answer fails after its commit, since it cannot be written. */
    @PostMapping("/saved-in-vain")
    @Idempotent
    @Transactional
    Mono<Object> savedInVain(@RequestBody Order order) {
        return database.sql("insert into sales values (:id)")
                .bind("id", order.id())
                .then()
                .thenReturn(Map.of("receipt", new Unwritable("")));
    }

    @PostMapping("/charged-in-vain")
    @Idempotent
    Mono<ResponseEntity<Unwritable>> chargedInVain(@RequestBody Order order, @RequestParam int status) {
        return charge(order).thenReturn(ResponseEntity.status(status).body(new Unwritable("")));
    }

    private Mono<Receipt> charge(Order order) {
        return Mono.defer(() -> provider.thenReturn(new Receipt(RUNS.incrementAndGet(), order.cents())));
    }
}
