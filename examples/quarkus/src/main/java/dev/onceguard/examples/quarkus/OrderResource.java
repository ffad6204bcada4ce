package dev.onceguard.examples.quarkus;

import dev.onceguard.StoredResponse;
import dev.onceguard.jaxrs.IdempotencyFeature;
import jakarta.annotation.security.RolesAllowed;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.core.Context;
import jakarta.ws.rs.core.HttpHeaders;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.Response;
import java.sql.SQLException;

@Path("orders")
public class OrderResource {
    private final Orders orders;

    OrderResource(Orders orders) {
        this.orders = orders;
    }

    @POST
    @RolesAllowed("customer")
    public Response place(@Context HttpHeaders headers, String item) throws SQLException {
        StoredResponse placed =
                orders.place(IdempotencyFeature.reservation(headers).orElseThrow(), item);
        return Response.status(placed.status())
                .type(MediaType.TEXT_PLAIN)
                .entity(placed.body())
                .build();
    }
}
