package dev.onceguard.servlet;

import dev.onceguard.httpcontract.Request;
import jakarta.servlet.Filter;

/** One way in which an application reads a request and answers it. */
record Scenario(String name, Request request, Handler handler, Filter outer, Filter inner, Retry retry) {
    enum Retry {
        REPLAYS,
        RUNS_AGAIN,
        IS_GONE
    }

    static Scenario of(String name, Handler handler) {
        return of(name, Request.post(), handler);
    }

    static Scenario of(String name, Request request, Handler handler) {
        return new Scenario(name, request, handler, Site.NO_FILTER, Site.NO_FILTER, Retry.REPLAYS);
    }

    Scenario behind(String what, Filter filter) {
        return new Scenario(name + ", behind " + what, request, handler, filter, inner, retry);
    }

    Scenario through(String what, Filter filter) {
        return new Scenario(name + ", through " + what, request, handler, outer, filter, retry);
    }

    Scenario whoseRetry(Retry retry) {
        return new Scenario(name, request, handler, outer, inner, retry);
    }

    Site on(Container container) throws Exception {
        return new Site(container, handler).between(outer, inner);
    }
}
