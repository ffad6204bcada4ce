package dev.onceguard.servlet;

import dev.onceguard.IdempotencyScope;
import dev.onceguard.httpcontract.HttpFixture;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs a test on each container, with a store of its own. */
@ParameterizedClass
@EnumSource(Container.class)
abstract class FilterFixture extends HttpFixture {

    @Parameter
    Container container;

    IdempotencyFilter.Builder filter() {
        return IdempotencyFilter.builder(guard.build())
                .scope(request -> IdempotencyScope.of(request.getHeader("Caller")));
    }

    Site serve(Handler handler) throws Exception {
        return serve(filter(), handler);
    }

    Site serve(IdempotencyFilter.Builder filter, Handler handler) throws Exception {
        return new Site(container, handler).guardedBy(filter.build(), Mapping.REQUEST_AND_ASYNC);
    }
}
