package dev.onceguard.servlet;

import dev.onceguard.httpcontract.Endpoint;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.MultipartConfigElement;
import jakarta.servlet.RequestDispatcher;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRegistration;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** One test's handler and filters. All sites share one server for each container, and a header picks among them. */
final class Site extends Endpoint {
    static final Filter NO_FILTER = (request, response, chain) -> chain.doFilter(request, response);
    static final int LARGEST_PART = 200_000;

    private static final Map<Container, Container.Server> SERVERS = new EnumMap<>(Container.class);
    private static final Map<String, Site> SITES = new ConcurrentHashMap<>();

    private final Handler handler;
    private volatile Filter outer = NO_FILTER;
    private volatile Filter inner = NO_FILTER;
    private volatile Map<Mapping, Filter> guarding = Map.of();

    Site(Container container, Handler handler) throws Exception {
        super(portOf(container));
        this.handler = handler;
        SITES.put(id, this);
    }

    private static int portOf(Container container) throws Exception {
        if (!SERVERS.containsKey(container)) {
            Container.Server server = container.start((classes, context) -> deploy(context));
            SERVERS.put(container, server);
            Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(server)));
        }
        return SERVERS.get(container).port();
    }

    Site guardedBy(Filter filter, Mapping mapping) {
        guarding = Map.of(mapping, filter);
        return this;
    }

    Site between(Filter outer, Filter inner) {
        this.outer = outer;
        this.inner = inner;
        return this;
    }

    private static void deploy(ServletContext context) {
        addFilter(context, "outer", Mapping.REQUEST_ALONE, site -> site.outer);
        for (Mapping mapping : Mapping.values()) {
            addFilter(context, mapping.name(), mapping, site -> site.guarding.getOrDefault(mapping, NO_FILTER));
        }
        addFilter(context, "inner", Mapping.REQUEST_ALONE, site -> site.inner);
        addServlet(context, "/");
        addServlet(context, "/uploads").setMultipartConfig(new MultipartConfigElement("", LARGEST_PART, -1, 1024));
    }

    private static void addFilter(ServletContext context, String name, Mapping mapping, Function<Site, Filter> pick) {
        Filter filter = (request, response, chain) -> pick.apply(of(request)).doFilter(request, response, chain);
        var registration = context.addFilter(name, filter);
        registration.setAsyncSupported(true);
        registration.addMappingForUrlPatterns(mapping.dispatches(), true, "/*");
    }

    private static ServletRegistration.Dynamic addServlet(ServletContext context, String path) {
        var registration = context.addServlet(path, new SiteServlet());
        registration.setAsyncSupported(true);
        registration.addMapping(path);
        return registration;
    }

    private static Site of(ServletRequest request) {
        return SITES.get(((HttpServletRequest) request).getHeader(HEADER));
    }

    private static void stop(Container.Server server) {
        try {
            server.close();
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    private static final class SiteServlet extends HttpServlet {
        private static final long serialVersionUID = 1;

        @Override
        protected void service(HttpServletRequest request, HttpServletResponse response)
                throws IOException, ServletException {
            if (request.getDispatcherType() == DispatcherType.ERROR) {
                response.setContentType("text/plain;charset=UTF-8");
                response.getWriter().print("Sorry: " + request.getAttribute(RequestDispatcher.ERROR_MESSAGE));
                return;
            }
            if (request.getDispatcherType() == DispatcherType.REQUEST) {
                of(request).countRun();
            }
            try {
                of(request).handler.handle(request, response);
            } catch (IOException | ServletException | RuntimeException e) {
                throw e;
            } catch (Exception e) {
                throw new ServletException(e);
            }
        }
    }
}
