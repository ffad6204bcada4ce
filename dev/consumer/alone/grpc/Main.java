import com.google.protobuf.StringValue;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.grpc.IdempotencyInterceptor;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.inprocess.InProcessChannelBuilder;
import io.grpc.inprocess.InProcessServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import io.grpc.stub.ServerCalls;
import java.util.concurrent.atomic.AtomicInteger;

/** Pays twice through gRPC, and prints both answers. */
public final class Main {

    private static final MethodDescriptor<StringValue, StringValue> PAY = MethodDescriptor.newBuilder(
                    ProtoUtils.marshaller(StringValue.getDefaultInstance()),
                    ProtoUtils.marshaller(StringValue.getDefaultInstance()))
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("Payments/Pay")
            .build();

    public static void main(String[] args) throws Exception {
        AtomicInteger receipts = new AtomicInteger();
        Server server = InProcessServerBuilder.forName("shop")
                .addService(ServerServiceDefinition.builder("Payments")
                        .addMethod(PAY, ServerCalls.asyncUnaryCall((cents, answer) -> {
                            answer.onNext(StringValue.of("receipt " + receipts.incrementAndGet()));
                            answer.onCompleted();
                        }))
                        .build())
                .intercept(IdempotencyInterceptor.builder(IdempotencyGuard.of(CaffeineIdempotencyStore.create()))
                        .scope((call, headers) -> IdempotencyScope.of("alice"))
                        .build())
                .build()
                .start();
        Metadata key = new Metadata();
        key.put(IdempotencyInterceptor.KEY, "k1");
        Channel channel = InProcessChannelBuilder.forName("shop")
                .intercept(MetadataUtils.newAttachHeadersInterceptor(key))
                .build();
        System.out.println(pay(channel) + ", " + pay(channel));
        server.shutdownNow();
    }

    private static String pay(Channel channel) {
        return ClientCalls.blockingUnaryCall(channel, PAY, CallOptions.DEFAULT, StringValue.of("450")).getValue();
    }
}
