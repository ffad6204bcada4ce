package dev.onceguard.jaxrs;

import dev.onceguard.StoredResponse;
import dev.onceguard.httpcontract.Application;
import dev.onceguard.httpcontract.Endpoint;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.PATCH;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.PUT;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.core.Context;
import jakarta.ws.rs.core.HttpHeaders;
import jakarta.ws.rs.core.Response;
import jakarta.ws.rs.core.StreamingOutput;
import java.io.IOException;
import java.io.InputStream;

/** Serves the contract's application. */
@Path("{route: orders|refunds|uploads}")
public class Orders {
    private final Endpoint endpoint;
    private final Application application;

    Orders(Endpoint endpoint, Application application) {
        this.endpoint = endpoint;
        this.application = application;
    }

    @POST
    public Response create(@Context HttpHeaders headers, InputStream body) throws IOException {
        endpoint.countRun();
        StoredResponse answer = application.answer(
                new Application.Call(headers::getHeaderString, body, IdempotencyFeature.reservation(headers)));
        if (!answer.headers().containsKey(Application.BREAKS_OFF)) {
            return Answers.toResponse(answer);
        }
        StreamingOutput half = out -> {
            out.write(answer.body());
            throw new IOException("The body broke off");
        };
        return Response.status(answer.status()).type("text/plain").entity(half).build();
    }

    @PATCH
    public Response change(@Context HttpHeaders headers, InputStream body) throws IOException {
        return create(headers, body);
    }

    @PUT
    public Response replace(@Context HttpHeaders headers, InputStream body) throws IOException {
        return create(headers, body);
    }

    @DELETE
    public Response remove(@Context HttpHeaders headers, InputStream body) throws IOException {
        return create(headers, body);
    }

    @GET
    public Response show(@Context HttpHeaders headers) throws IOException {
        return create(headers, InputStream.nullInputStream());
    }
}
