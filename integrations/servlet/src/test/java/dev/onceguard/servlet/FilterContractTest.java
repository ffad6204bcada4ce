package dev.onceguard.servlet;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.StoredResponse;
import dev.onceguard.httpcontract.Application;
import dev.onceguard.httpcontract.Endpoint;
import dev.onceguard.httpcontract.HttpContract;
import dev.onceguard.httpcontract.Options;
import java.util.Optional;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(Container.class)
class FilterContractTest extends HttpContract {

    @Parameter
    Container container;

    @Override
    protected Endpoint start(IdempotencyGuard guard, Options options, Application application) throws Exception {
        var filter =
                IdempotencyFilter.builder(guard).scope(request -> IdempotencyScope.of(request.getHeader("Caller")));
        Optional.ofNullable(options.method).ifPresent(filter::methods);
        Optional.ofNullable(options.keyRequired).ifPresent(filter::keyRequired);
        Optional.ofNullable(options.maxRequestBytes).ifPresent(filter::maxRequestBytes);
        Optional.ofNullable(options.storeWhen).ifPresent(filter::storeWhen);
        Optional.ofNullable(options.omittedHeader).ifPresent(filter::omitHeaders);
        Optional.ofNullable(options.bodyFingerprint).ifPresent(filter::bodyFingerprint);
        Optional.ofNullable(options.jsonFingerprint).ifPresent(filter::jsonFingerprint);
        Handler servlet = (request, response) -> {
            StoredResponse answer = application.answer(new Application.Call(
                    request::getHeader, request.getInputStream(), IdempotencyFilter.reservation(request)));
            response.setStatus(answer.status());
            answer.headers().forEach((name, values) -> values.forEach(value -> response.addHeader(name, value)));
            response.getOutputStream().write(answer.body());
            if (answer.headers().containsKey(Application.BREAKS_OFF)) {
                throw new IllegalStateException("The body broke off");
            }
        };
        return new Site(container, servlet).guardedBy(filter.build(), Mapping.REQUEST_AND_ASYNC);
    }
}
