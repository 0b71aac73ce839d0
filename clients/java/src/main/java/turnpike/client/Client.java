package turnpike.client;

import io.grpc.Channel;
import io.grpc.ChannelCredentials;
import io.grpc.ClientInterceptors;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.StatusException;
import io.grpc.stub.MetadataUtils;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import turnpike.v1.AttachTurnRequest;
import turnpike.v1.CancelTurnRequest;
import turnpike.v1.CatalogModel;
import turnpike.v1.CatalogServiceGrpc;
import turnpike.v1.ListModelsRequest;
import turnpike.v1.ListModelsResponse;
import turnpike.v1.RunTurnRequest;
import turnpike.v1.TurnServiceGrpc;

/** A connection to Turnpike, safe for concurrent use. Reads are retried, and a turn that has started never is. */
public final class Client implements AutoCloseable {
    private static final Map<String, ?> RETRY_READS = Map.of(
            "methodConfig",
            List.of(Map.of(
                    "name",
                            List.of(
                                    Map.of("service", CatalogServiceGrpc.SERVICE_NAME),
                                    profileRead("ListProfiles"),
                                    profileRead("GetProfile"),
                                    profileRead("ListTools")),
                    "retryPolicy",
                            Map.of(
                                    "maxAttempts",
                                    4.0,
                                    "initialBackoff",
                                    "0.1s",
                                    "maxBackoff",
                                    "2s",
                                    "backoffMultiplier",
                                    3.0,
                                    "retryableStatusCodes",
                                    List.of("UNAVAILABLE")))));
    private final ManagedChannel connection;
    private final Channel channel;

    /** In plain text, with the key in TURNPIKE_API_KEY if that is set. */
    public Client(String address) {
        this(address, System.getenv().getOrDefault("TURNPIKE_API_KEY", ""), InsecureChannelCredentials.create());
    }

    public Client(String address, String key, ChannelCredentials tls) {
        Metadata headers = new Metadata();
        headers.put(
                Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), ("Bearer " + key.strip()).strip());
        connection = Grpc.newChannelBuilder(address, tls)
                .keepAliveTime(30, TimeUnit.SECONDS)
                .defaultServiceConfig(RETRY_READS)
                .build();
        channel = ClientInterceptors.intercept(connection, MetadataUtils.newAttachHeadersInterceptor(headers));
    }

    /** For a generated stub, to make any other call. */
    public Channel channel() {
        return channel;
    }

    /** Runs a turn to its end. */
    public Result run(RunTurnRequest request, Options options) {
        return stream(request, options).result();
    }

    public Turn stream(RunTurnRequest request, Options options) {
        return new Turn(turns(), request, options);
    }

    /** Reads a detachable turn. Of the options, only the conversation counts. */
    public Turn attach(AttachTurnRequest request, Options options) {
        return new Turn(turns(), request, options);
    }

    /** Stops a turn, whose stream still ends with done. */
    public void cancel(String turnId, String subject) {
        try {
            turns().cancelTurn(CancelTurnRequest.newBuilder()
                    .setTurnId(turnId)
                    .setSubject(subject)
                    .build());
        } catch (StatusException refusal) {
            throw TurnpikeException.of(refusal);
        }
    }

    /** The catalog's models that fit a query, page after page. */
    public Stream<CatalogModel> models(ListModelsRequest query) {
        return Stream.iterate(
                        page(query, ""),
                        Objects::nonNull,
                        last -> last.getNextPageToken().isEmpty() ? null : page(query, last.getNextPageToken()))
                .flatMap(page -> page.getModelsList().stream());
    }

    @Override
    public void close() {
        connection.shutdownNow();
    }

    private ListModelsResponse page(ListModelsRequest query, String token) {
        try {
            return CatalogServiceGrpc.newBlockingV2Stub(channel)
                    .listModels(query.toBuilder().setPageToken(token).build());
        } catch (StatusException refusal) {
            throw TurnpikeException.of(refusal);
        }
    }

    private TurnServiceGrpc.TurnServiceBlockingV2Stub turns() {
        return TurnServiceGrpc.newBlockingV2Stub(channel);
    }

    private static Map<String, String> profileRead(String method) {
        return Map.of("service", "turnpike.v1.ProfileService", "method", method);
    }
}
