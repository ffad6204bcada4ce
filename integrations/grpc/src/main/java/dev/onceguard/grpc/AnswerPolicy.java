package dev.onceguard.grpc;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.RetryInfo;
import dev.onceguard.http.StoragePolicy;
import io.grpc.Metadata;
import io.grpc.Status.Code;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Which answers are stored, and which of their metadata. */
record AnswerPolicy(Predicate<Code> storeWhen, Set<String> omitted) {

    /** They judge the request itself. The others tell of the server, the moment or the caller's rights. */
    static final Set<Code> FINAL_ERRORS = Set.of(
            Code.INVALID_ARGUMENT, Code.NOT_FOUND, Code.ALREADY_EXISTS, Code.FAILED_PRECONDITION, Code.OUT_OF_RANGE);

    /** Trailers that are passed on from another service may have names that gRPC cannot read. */
    private static final Pattern READABLE = Pattern.compile("[a-z0-9_.-]+");

    private static final Pattern PER_CALL = Pattern.compile(
            "grpc-.*|content-type|authorization|endpoint-load-metrics.*|x-envoy-.*|idempotent-replayed");

    boolean stores(Answer answer) {
        return answer.status().isOk()
                || (storeWhen.test(answer.status().getCode()) && !saysWhenToRetry(answer.trailers()));
    }

    boolean storesMetadata(String name) {
        return name.equals(Answer.DETAILS.name())
                || (READABLE.matcher(name).matches()
                        && !PER_CALL.matcher(name).matches()
                        && StoragePolicy.outlivesItsRequest(
                                name.replaceFirst("-bin$", "").replace('_', '-'))
                        && !omitted.contains(name));
    }

    private static boolean saysWhenToRetry(Metadata trailers) {
        String pushback = trailers.get(Answer.PUSHBACK);
        if (pushback != null) {
            return pushback.matches("\\d+");
        }
        byte[] details = trailers.get(Answer.DETAILS);
        try {
            return details != null
                    && com.google.rpc.Status.parseFrom(details).getDetailsList().stream()
                            .anyMatch(detail -> detail.is(RetryInfo.class));
        } catch (InvalidProtocolBufferException unreadableToClientsToo) {
            return false;
        }
    }
}
