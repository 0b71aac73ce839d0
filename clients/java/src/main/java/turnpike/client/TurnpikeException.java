package turnpike.client;

import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.protobuf.ProtoUtils;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import turnpike.v1.Done;
import turnpike.v1.ErrorReason;
import turnpike.v1.Notice;

/** A refused request or an unfinished turn. */
public final class TurnpikeException extends RuntimeException {
    private static final Metadata.Key<turnpike.v1.Error> TRAILER = Metadata.Key.of(
            "turnpike-error-bin", ProtoUtils.metadataMarshaller(turnpike.v1.Error.getDefaultInstance()));
    private final turnpike.v1.Error error;
    private final String reason;
    private final Done done;

    TurnpikeException(turnpike.v1.Error error, String otherwise, Done done) {
        this.done = done;
        this.error = error;
        boolean isKnown = error.getReasonValue() != 0 && error.getReason() != ErrorReason.UNRECOGNIZED;
        this.reason = isKnown ? error.getReason().name().replace("ERROR_REASON_", "") : otherwise;
    }

    static TurnpikeException of(Exception failure) {
        Status status = Status.fromThrowable(failure);
        var plain = turnpike.v1.Error.newBuilder()
                .setRetryable(status.getCode() == Status.Code.UNAVAILABLE)
                .build();
        var error = Optional.ofNullable(Status.trailersFromThrowable(failure))
                .map(it -> it.get(TRAILER))
                .orElse(plain);
        return new TurnpikeException(
                error.toBuilder()
                        .setMessage(Objects.toString(status.getDescription(), ""))
                        .build(),
                status.getCode().name(),
                Done.getDefaultInstance());
    }

    /** Such as QUOTA, or else the stop or the gRPC status. */
    public String reason() {
        return reason;
    }

    /** Empty for a refused request, which has no turn. */
    public String turnId() {
        return done.getTurnId();
    }

    /** What the server did on the host's behalf before the turn stopped. */
    public List<Notice> notices() {
        return done.getNoticesList();
    }

    public boolean retryable() {
        return error.getRetryable();
    }

    public Optional<Duration> retryAfter() {
        return Optional.of(error.getRetryAfter())
                .filter(it -> error.hasRetryAfter())
                .map(it -> Duration.ofSeconds(it.getSeconds(), it.getNanos()));
    }

    @Override
    public String getMessage() {
        return reason + ": " + error.getMessage();
    }
}
