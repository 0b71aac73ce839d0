package turnpike.v1;

import static io.grpc.MethodDescriptor.generateFullMethodName;

/**
 * <pre>
 * Runs turns. A request that cannot start gets a status with `google.rpc.ErrorInfo`. Once `started` is sent,
 * every ending is a `done` event and status OK.
 * </pre>
 */
@io.grpc.stub.annotations.GrpcGenerated
public final class TurnServiceGrpc {

  private TurnServiceGrpc() {}

  public static final java.lang.String SERVICE_NAME = "turnpike.v1.TurnService";

  // Static method descriptors that strictly reflect the proto.
  private static volatile io.grpc.MethodDescriptor<turnpike.v1.RunTurnRequest,
      turnpike.v1.TurnEvent> getRunTurnMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "RunTurn",
      requestType = turnpike.v1.RunTurnRequest.class,
      responseType = turnpike.v1.TurnEvent.class,
      methodType = io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
  public static io.grpc.MethodDescriptor<turnpike.v1.RunTurnRequest,
      turnpike.v1.TurnEvent> getRunTurnMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.RunTurnRequest, turnpike.v1.TurnEvent> getRunTurnMethod;
    if ((getRunTurnMethod = TurnServiceGrpc.getRunTurnMethod) == null) {
      synchronized (TurnServiceGrpc.class) {
        if ((getRunTurnMethod = TurnServiceGrpc.getRunTurnMethod) == null) {
          TurnServiceGrpc.getRunTurnMethod = getRunTurnMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.RunTurnRequest, turnpike.v1.TurnEvent>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "RunTurn"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.RunTurnRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.TurnEvent.getDefaultInstance()))
              .setSchemaDescriptor(new TurnServiceMethodDescriptorSupplier("RunTurn"))
              .build();
        }
      }
    }
    return getRunTurnMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.HostMessage,
      turnpike.v1.TurnEvent> getRunHostedTurnMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "RunHostedTurn",
      requestType = turnpike.v1.HostMessage.class,
      responseType = turnpike.v1.TurnEvent.class,
      methodType = io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
  public static io.grpc.MethodDescriptor<turnpike.v1.HostMessage,
      turnpike.v1.TurnEvent> getRunHostedTurnMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.HostMessage, turnpike.v1.TurnEvent> getRunHostedTurnMethod;
    if ((getRunHostedTurnMethod = TurnServiceGrpc.getRunHostedTurnMethod) == null) {
      synchronized (TurnServiceGrpc.class) {
        if ((getRunHostedTurnMethod = TurnServiceGrpc.getRunHostedTurnMethod) == null) {
          TurnServiceGrpc.getRunHostedTurnMethod = getRunHostedTurnMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.HostMessage, turnpike.v1.TurnEvent>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "RunHostedTurn"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.HostMessage.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.TurnEvent.getDefaultInstance()))
              .setSchemaDescriptor(new TurnServiceMethodDescriptorSupplier("RunHostedTurn"))
              .build();
        }
      }
    }
    return getRunHostedTurnMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.AttachTurnRequest,
      turnpike.v1.TurnEvent> getAttachTurnMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "AttachTurn",
      requestType = turnpike.v1.AttachTurnRequest.class,
      responseType = turnpike.v1.TurnEvent.class,
      methodType = io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
  public static io.grpc.MethodDescriptor<turnpike.v1.AttachTurnRequest,
      turnpike.v1.TurnEvent> getAttachTurnMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.AttachTurnRequest, turnpike.v1.TurnEvent> getAttachTurnMethod;
    if ((getAttachTurnMethod = TurnServiceGrpc.getAttachTurnMethod) == null) {
      synchronized (TurnServiceGrpc.class) {
        if ((getAttachTurnMethod = TurnServiceGrpc.getAttachTurnMethod) == null) {
          TurnServiceGrpc.getAttachTurnMethod = getAttachTurnMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.AttachTurnRequest, turnpike.v1.TurnEvent>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "AttachTurn"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.AttachTurnRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.TurnEvent.getDefaultInstance()))
              .setSchemaDescriptor(new TurnServiceMethodDescriptorSupplier("AttachTurn"))
              .build();
        }
      }
    }
    return getAttachTurnMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.CancelTurnRequest,
      turnpike.v1.CancelTurnResponse> getCancelTurnMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "CancelTurn",
      requestType = turnpike.v1.CancelTurnRequest.class,
      responseType = turnpike.v1.CancelTurnResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.CancelTurnRequest,
      turnpike.v1.CancelTurnResponse> getCancelTurnMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.CancelTurnRequest, turnpike.v1.CancelTurnResponse> getCancelTurnMethod;
    if ((getCancelTurnMethod = TurnServiceGrpc.getCancelTurnMethod) == null) {
      synchronized (TurnServiceGrpc.class) {
        if ((getCancelTurnMethod = TurnServiceGrpc.getCancelTurnMethod) == null) {
          TurnServiceGrpc.getCancelTurnMethod = getCancelTurnMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.CancelTurnRequest, turnpike.v1.CancelTurnResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "CancelTurn"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.CancelTurnRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.CancelTurnResponse.getDefaultInstance()))
              .setSchemaDescriptor(new TurnServiceMethodDescriptorSupplier("CancelTurn"))
              .build();
        }
      }
    }
    return getCancelTurnMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.InvokeToolRequest,
      turnpike.v1.InvokeToolResponse> getInvokeToolMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "InvokeTool",
      requestType = turnpike.v1.InvokeToolRequest.class,
      responseType = turnpike.v1.InvokeToolResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.InvokeToolRequest,
      turnpike.v1.InvokeToolResponse> getInvokeToolMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.InvokeToolRequest, turnpike.v1.InvokeToolResponse> getInvokeToolMethod;
    if ((getInvokeToolMethod = TurnServiceGrpc.getInvokeToolMethod) == null) {
      synchronized (TurnServiceGrpc.class) {
        if ((getInvokeToolMethod = TurnServiceGrpc.getInvokeToolMethod) == null) {
          TurnServiceGrpc.getInvokeToolMethod = getInvokeToolMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.InvokeToolRequest, turnpike.v1.InvokeToolResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "InvokeTool"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.InvokeToolRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.InvokeToolResponse.getDefaultInstance()))
              .setSchemaDescriptor(new TurnServiceMethodDescriptorSupplier("InvokeTool"))
              .build();
        }
      }
    }
    return getInvokeToolMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.CompactHistoryRequest,
      turnpike.v1.CompactHistoryResponse> getCompactHistoryMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "CompactHistory",
      requestType = turnpike.v1.CompactHistoryRequest.class,
      responseType = turnpike.v1.CompactHistoryResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.CompactHistoryRequest,
      turnpike.v1.CompactHistoryResponse> getCompactHistoryMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.CompactHistoryRequest, turnpike.v1.CompactHistoryResponse> getCompactHistoryMethod;
    if ((getCompactHistoryMethod = TurnServiceGrpc.getCompactHistoryMethod) == null) {
      synchronized (TurnServiceGrpc.class) {
        if ((getCompactHistoryMethod = TurnServiceGrpc.getCompactHistoryMethod) == null) {
          TurnServiceGrpc.getCompactHistoryMethod = getCompactHistoryMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.CompactHistoryRequest, turnpike.v1.CompactHistoryResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "CompactHistory"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.CompactHistoryRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.CompactHistoryResponse.getDefaultInstance()))
              .setSchemaDescriptor(new TurnServiceMethodDescriptorSupplier("CompactHistory"))
              .build();
        }
      }
    }
    return getCompactHistoryMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.CountTokensRequest,
      turnpike.v1.CountTokensResponse> getCountTokensMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "CountTokens",
      requestType = turnpike.v1.CountTokensRequest.class,
      responseType = turnpike.v1.CountTokensResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.CountTokensRequest,
      turnpike.v1.CountTokensResponse> getCountTokensMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.CountTokensRequest, turnpike.v1.CountTokensResponse> getCountTokensMethod;
    if ((getCountTokensMethod = TurnServiceGrpc.getCountTokensMethod) == null) {
      synchronized (TurnServiceGrpc.class) {
        if ((getCountTokensMethod = TurnServiceGrpc.getCountTokensMethod) == null) {
          TurnServiceGrpc.getCountTokensMethod = getCountTokensMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.CountTokensRequest, turnpike.v1.CountTokensResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "CountTokens"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.CountTokensRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.CountTokensResponse.getDefaultInstance()))
              .setSchemaDescriptor(new TurnServiceMethodDescriptorSupplier("CountTokens"))
              .build();
        }
      }
    }
    return getCountTokensMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.PreviewTurnRequest,
      turnpike.v1.PreviewTurnResponse> getPreviewTurnMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "PreviewTurn",
      requestType = turnpike.v1.PreviewTurnRequest.class,
      responseType = turnpike.v1.PreviewTurnResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.PreviewTurnRequest,
      turnpike.v1.PreviewTurnResponse> getPreviewTurnMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.PreviewTurnRequest, turnpike.v1.PreviewTurnResponse> getPreviewTurnMethod;
    if ((getPreviewTurnMethod = TurnServiceGrpc.getPreviewTurnMethod) == null) {
      synchronized (TurnServiceGrpc.class) {
        if ((getPreviewTurnMethod = TurnServiceGrpc.getPreviewTurnMethod) == null) {
          TurnServiceGrpc.getPreviewTurnMethod = getPreviewTurnMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.PreviewTurnRequest, turnpike.v1.PreviewTurnResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "PreviewTurn"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.PreviewTurnRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.PreviewTurnResponse.getDefaultInstance()))
              .setSchemaDescriptor(new TurnServiceMethodDescriptorSupplier("PreviewTurn"))
              .build();
        }
      }
    }
    return getPreviewTurnMethod;
  }

  /**
   * Creates a new async stub that supports all call types for the service
   */
  public static TurnServiceStub newStub(io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<TurnServiceStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<TurnServiceStub>() {
        @java.lang.Override
        public TurnServiceStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new TurnServiceStub(channel, callOptions);
        }
      };
    return TurnServiceStub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports all types of calls on the service
   */
  public static TurnServiceBlockingV2Stub newBlockingV2Stub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<TurnServiceBlockingV2Stub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<TurnServiceBlockingV2Stub>() {
        @java.lang.Override
        public TurnServiceBlockingV2Stub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new TurnServiceBlockingV2Stub(channel, callOptions);
        }
      };
    return TurnServiceBlockingV2Stub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports unary and streaming output calls on the service
   */
  public static TurnServiceBlockingStub newBlockingStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<TurnServiceBlockingStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<TurnServiceBlockingStub>() {
        @java.lang.Override
        public TurnServiceBlockingStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new TurnServiceBlockingStub(channel, callOptions);
        }
      };
    return TurnServiceBlockingStub.newStub(factory, channel);
  }

  /**
   * Creates a new ListenableFuture-style stub that supports unary calls on the service
   */
  public static TurnServiceFutureStub newFutureStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<TurnServiceFutureStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<TurnServiceFutureStub>() {
        @java.lang.Override
        public TurnServiceFutureStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new TurnServiceFutureStub(channel, callOptions);
        }
      };
    return TurnServiceFutureStub.newStub(factory, channel);
  }

  /**
   * <pre>
   * Runs turns. A request that cannot start gets a status with `google.rpc.ErrorInfo`. Once `started` is sent,
   * every ending is a `done` event and status OK.
   * </pre>
   */
  public interface AsyncService {

    /**
     * <pre>
     * Runs one turn. When it needs the host it stops `TOOL`, to be resumed by another call.
     * </pre>
     */
    default void runTurn(turnpike.v1.RunTurnRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.TurnEvent> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getRunTurnMethod(), responseObserver);
    }

    /**
     * <pre>
     * Runs one turn, with the host's tools and hooks answered on the open stream.
     * </pre>
     */
    default io.grpc.stub.StreamObserver<turnpike.v1.HostMessage> runHostedTurn(
        io.grpc.stub.StreamObserver<turnpike.v1.TurnEvent> responseObserver) {
      return io.grpc.stub.ServerCalls.asyncUnimplementedStreamingCall(getRunHostedTurnMethod(), responseObserver);
    }

    /**
     * <pre>
     * Reads a detachable turn, on any replica, until ten minutes after it ends.
     * </pre>
     */
    default void attachTurn(turnpike.v1.AttachTurnRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.TurnEvent> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getAttachTurnMethod(), responseObserver);
    }

    /**
     * <pre>
     * Stops a running turn, on any replica. Its stream still ends with `done` and usage.
     * </pre>
     */
    default void cancelTurn(turnpike.v1.CancelTurnRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.CancelTurnResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getCancelTurnMethod(), responseObserver);
    }

    /**
     * <pre>
     * Runs one configured tool with no model, under a profile's checks and consent.
     * </pre>
     */
    default void invokeTool(turnpike.v1.InvokeToolRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.InvokeToolResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getInvokeToolMethod(), responseObserver);
    }

    /**
     * <pre>
     * Summarizes history between turns.
     * </pre>
     */
    default void compactHistory(turnpike.v1.CompactHistoryRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.CompactHistoryResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getCompactHistoryMethod(), responseObserver);
    }

    /**
     * <pre>
     * Estimates the tokens in history, as the compaction meter does.
     * </pre>
     */
    default void countTokens(turnpike.v1.CountTokensRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.CountTokensResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getCountTokensMethod(), responseObserver);
    }

    /**
     * <pre>
     * Shows what a request would send, without calling the provider. Needs the `admin` scope.
     * </pre>
     */
    default void previewTurn(turnpike.v1.PreviewTurnRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.PreviewTurnResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getPreviewTurnMethod(), responseObserver);
    }
  }

  /**
   * Base class for the server implementation of the service TurnService.
   * <pre>
   * Runs turns. A request that cannot start gets a status with `google.rpc.ErrorInfo`. Once `started` is sent,
   * every ending is a `done` event and status OK.
   * </pre>
   */
  public static abstract class TurnServiceImplBase
      implements io.grpc.BindableService, AsyncService {

    @java.lang.Override public final io.grpc.ServerServiceDefinition bindService() {
      return TurnServiceGrpc.bindService(this);
    }
  }

  /**
   * A stub to allow clients to do asynchronous rpc calls to service TurnService.
   * <pre>
   * Runs turns. A request that cannot start gets a status with `google.rpc.ErrorInfo`. Once `started` is sent,
   * every ending is a `done` event and status OK.
   * </pre>
   */
  public static final class TurnServiceStub
      extends io.grpc.stub.AbstractAsyncStub<TurnServiceStub> {
    private TurnServiceStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected TurnServiceStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new TurnServiceStub(channel, callOptions);
    }

    /**
     * <pre>
     * Runs one turn. When it needs the host it stops `TOOL`, to be resumed by another call.
     * </pre>
     */
    public void runTurn(turnpike.v1.RunTurnRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.TurnEvent> responseObserver) {
      io.grpc.stub.ClientCalls.asyncServerStreamingCall(
          getChannel().newCall(getRunTurnMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Runs one turn, with the host's tools and hooks answered on the open stream.
     * </pre>
     */
    public io.grpc.stub.StreamObserver<turnpike.v1.HostMessage> runHostedTurn(
        io.grpc.stub.StreamObserver<turnpike.v1.TurnEvent> responseObserver) {
      return io.grpc.stub.ClientCalls.asyncBidiStreamingCall(
          getChannel().newCall(getRunHostedTurnMethod(), getCallOptions()), responseObserver);
    }

    /**
     * <pre>
     * Reads a detachable turn, on any replica, until ten minutes after it ends.
     * </pre>
     */
    public void attachTurn(turnpike.v1.AttachTurnRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.TurnEvent> responseObserver) {
      io.grpc.stub.ClientCalls.asyncServerStreamingCall(
          getChannel().newCall(getAttachTurnMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Stops a running turn, on any replica. Its stream still ends with `done` and usage.
     * </pre>
     */
    public void cancelTurn(turnpike.v1.CancelTurnRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.CancelTurnResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getCancelTurnMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Runs one configured tool with no model, under a profile's checks and consent.
     * </pre>
     */
    public void invokeTool(turnpike.v1.InvokeToolRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.InvokeToolResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getInvokeToolMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Summarizes history between turns.
     * </pre>
     */
    public void compactHistory(turnpike.v1.CompactHistoryRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.CompactHistoryResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getCompactHistoryMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Estimates the tokens in history, as the compaction meter does.
     * </pre>
     */
    public void countTokens(turnpike.v1.CountTokensRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.CountTokensResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getCountTokensMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Shows what a request would send, without calling the provider. Needs the `admin` scope.
     * </pre>
     */
    public void previewTurn(turnpike.v1.PreviewTurnRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.PreviewTurnResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getPreviewTurnMethod(), getCallOptions()), request, responseObserver);
    }
  }

  /**
   * A stub to allow clients to do synchronous rpc calls to service TurnService.
   * <pre>
   * Runs turns. A request that cannot start gets a status with `google.rpc.ErrorInfo`. Once `started` is sent,
   * every ending is a `done` event and status OK.
   * </pre>
   */
  public static final class TurnServiceBlockingV2Stub
      extends io.grpc.stub.AbstractBlockingStub<TurnServiceBlockingV2Stub> {
    private TurnServiceBlockingV2Stub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected TurnServiceBlockingV2Stub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new TurnServiceBlockingV2Stub(channel, callOptions);
    }

    /**
     * <pre>
     * Runs one turn. When it needs the host it stops `TOOL`, to be resumed by another call.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<?, turnpike.v1.TurnEvent>
        runTurn(turnpike.v1.RunTurnRequest request) {
      return io.grpc.stub.ClientCalls.blockingV2ServerStreamingCall(
          getChannel(), getRunTurnMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Runs one turn, with the host's tools and hooks answered on the open stream.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<turnpike.v1.HostMessage, turnpike.v1.TurnEvent>
        runHostedTurn() {
      return io.grpc.stub.ClientCalls.blockingBidiStreamingCall(
          getChannel(), getRunHostedTurnMethod(), getCallOptions());
    }

    /**
     * <pre>
     * Reads a detachable turn, on any replica, until ten minutes after it ends.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<?, turnpike.v1.TurnEvent>
        attachTurn(turnpike.v1.AttachTurnRequest request) {
      return io.grpc.stub.ClientCalls.blockingV2ServerStreamingCall(
          getChannel(), getAttachTurnMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Stops a running turn, on any replica. Its stream still ends with `done` and usage.
     * </pre>
     */
    public turnpike.v1.CancelTurnResponse cancelTurn(turnpike.v1.CancelTurnRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getCancelTurnMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Runs one configured tool with no model, under a profile's checks and consent.
     * </pre>
     */
    public turnpike.v1.InvokeToolResponse invokeTool(turnpike.v1.InvokeToolRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getInvokeToolMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Summarizes history between turns.
     * </pre>
     */
    public turnpike.v1.CompactHistoryResponse compactHistory(turnpike.v1.CompactHistoryRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getCompactHistoryMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Estimates the tokens in history, as the compaction meter does.
     * </pre>
     */
    public turnpike.v1.CountTokensResponse countTokens(turnpike.v1.CountTokensRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getCountTokensMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Shows what a request would send, without calling the provider. Needs the `admin` scope.
     * </pre>
     */
    public turnpike.v1.PreviewTurnResponse previewTurn(turnpike.v1.PreviewTurnRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getPreviewTurnMethod(), getCallOptions(), request);
    }
  }

  /**
   * A stub to allow clients to do limited synchronous rpc calls to service TurnService.
   * <pre>
   * Runs turns. A request that cannot start gets a status with `google.rpc.ErrorInfo`. Once `started` is sent,
   * every ending is a `done` event and status OK.
   * </pre>
   */
  public static final class TurnServiceBlockingStub
      extends io.grpc.stub.AbstractBlockingStub<TurnServiceBlockingStub> {
    private TurnServiceBlockingStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected TurnServiceBlockingStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new TurnServiceBlockingStub(channel, callOptions);
    }

    /**
     * <pre>
     * Runs one turn. When it needs the host it stops `TOOL`, to be resumed by another call.
     * </pre>
     */
    public java.util.Iterator<turnpike.v1.TurnEvent> runTurn(
        turnpike.v1.RunTurnRequest request) {
      return io.grpc.stub.ClientCalls.blockingServerStreamingCall(
          getChannel(), getRunTurnMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Reads a detachable turn, on any replica, until ten minutes after it ends.
     * </pre>
     */
    public java.util.Iterator<turnpike.v1.TurnEvent> attachTurn(
        turnpike.v1.AttachTurnRequest request) {
      return io.grpc.stub.ClientCalls.blockingServerStreamingCall(
          getChannel(), getAttachTurnMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Stops a running turn, on any replica. Its stream still ends with `done` and usage.
     * </pre>
     */
    public turnpike.v1.CancelTurnResponse cancelTurn(turnpike.v1.CancelTurnRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getCancelTurnMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Runs one configured tool with no model, under a profile's checks and consent.
     * </pre>
     */
    public turnpike.v1.InvokeToolResponse invokeTool(turnpike.v1.InvokeToolRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getInvokeToolMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Summarizes history between turns.
     * </pre>
     */
    public turnpike.v1.CompactHistoryResponse compactHistory(turnpike.v1.CompactHistoryRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getCompactHistoryMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Estimates the tokens in history, as the compaction meter does.
     * </pre>
     */
    public turnpike.v1.CountTokensResponse countTokens(turnpike.v1.CountTokensRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getCountTokensMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Shows what a request would send, without calling the provider. Needs the `admin` scope.
     * </pre>
     */
    public turnpike.v1.PreviewTurnResponse previewTurn(turnpike.v1.PreviewTurnRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getPreviewTurnMethod(), getCallOptions(), request);
    }
  }

  /**
   * A stub to allow clients to do ListenableFuture-style rpc calls to service TurnService.
   * <pre>
   * Runs turns. A request that cannot start gets a status with `google.rpc.ErrorInfo`. Once `started` is sent,
   * every ending is a `done` event and status OK.
   * </pre>
   */
  public static final class TurnServiceFutureStub
      extends io.grpc.stub.AbstractFutureStub<TurnServiceFutureStub> {
    private TurnServiceFutureStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected TurnServiceFutureStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new TurnServiceFutureStub(channel, callOptions);
    }

    /**
     * <pre>
     * Stops a running turn, on any replica. Its stream still ends with `done` and usage.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.CancelTurnResponse> cancelTurn(
        turnpike.v1.CancelTurnRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getCancelTurnMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Runs one configured tool with no model, under a profile's checks and consent.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.InvokeToolResponse> invokeTool(
        turnpike.v1.InvokeToolRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getInvokeToolMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Summarizes history between turns.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.CompactHistoryResponse> compactHistory(
        turnpike.v1.CompactHistoryRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getCompactHistoryMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Estimates the tokens in history, as the compaction meter does.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.CountTokensResponse> countTokens(
        turnpike.v1.CountTokensRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getCountTokensMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Shows what a request would send, without calling the provider. Needs the `admin` scope.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.PreviewTurnResponse> previewTurn(
        turnpike.v1.PreviewTurnRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getPreviewTurnMethod(), getCallOptions()), request);
    }
  }

  private static final int METHODID_RUN_TURN = 0;
  private static final int METHODID_ATTACH_TURN = 1;
  private static final int METHODID_CANCEL_TURN = 2;
  private static final int METHODID_INVOKE_TOOL = 3;
  private static final int METHODID_COMPACT_HISTORY = 4;
  private static final int METHODID_COUNT_TOKENS = 5;
  private static final int METHODID_PREVIEW_TURN = 6;
  private static final int METHODID_RUN_HOSTED_TURN = 7;

  private static final class MethodHandlers<Req, Resp> implements
      io.grpc.stub.ServerCalls.UnaryMethod<Req, Resp>,
      io.grpc.stub.ServerCalls.ServerStreamingMethod<Req, Resp>,
      io.grpc.stub.ServerCalls.ClientStreamingMethod<Req, Resp>,
      io.grpc.stub.ServerCalls.BidiStreamingMethod<Req, Resp> {
    private final AsyncService serviceImpl;
    private final int methodId;

    MethodHandlers(AsyncService serviceImpl, int methodId) {
      this.serviceImpl = serviceImpl;
      this.methodId = methodId;
    }

    @java.lang.Override
    @java.lang.SuppressWarnings("unchecked")
    public void invoke(Req request, io.grpc.stub.StreamObserver<Resp> responseObserver) {
      switch (methodId) {
        case METHODID_RUN_TURN:
          serviceImpl.runTurn((turnpike.v1.RunTurnRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.TurnEvent>) responseObserver);
          break;
        case METHODID_ATTACH_TURN:
          serviceImpl.attachTurn((turnpike.v1.AttachTurnRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.TurnEvent>) responseObserver);
          break;
        case METHODID_CANCEL_TURN:
          serviceImpl.cancelTurn((turnpike.v1.CancelTurnRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.CancelTurnResponse>) responseObserver);
          break;
        case METHODID_INVOKE_TOOL:
          serviceImpl.invokeTool((turnpike.v1.InvokeToolRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.InvokeToolResponse>) responseObserver);
          break;
        case METHODID_COMPACT_HISTORY:
          serviceImpl.compactHistory((turnpike.v1.CompactHistoryRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.CompactHistoryResponse>) responseObserver);
          break;
        case METHODID_COUNT_TOKENS:
          serviceImpl.countTokens((turnpike.v1.CountTokensRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.CountTokensResponse>) responseObserver);
          break;
        case METHODID_PREVIEW_TURN:
          serviceImpl.previewTurn((turnpike.v1.PreviewTurnRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.PreviewTurnResponse>) responseObserver);
          break;
        default:
          throw new AssertionError();
      }
    }

    @java.lang.Override
    @java.lang.SuppressWarnings("unchecked")
    public io.grpc.stub.StreamObserver<Req> invoke(
        io.grpc.stub.StreamObserver<Resp> responseObserver) {
      switch (methodId) {
        case METHODID_RUN_HOSTED_TURN:
          return (io.grpc.stub.StreamObserver<Req>) serviceImpl.runHostedTurn(
              (io.grpc.stub.StreamObserver<turnpike.v1.TurnEvent>) responseObserver);
        default:
          throw new AssertionError();
      }
    }
  }

  public static final io.grpc.ServerServiceDefinition bindService(AsyncService service) {
    return io.grpc.ServerServiceDefinition.builder(getServiceDescriptor())
        .addMethod(
          getRunTurnMethod(),
          io.grpc.stub.ServerCalls.asyncServerStreamingCall(
            new MethodHandlers<
              turnpike.v1.RunTurnRequest,
              turnpike.v1.TurnEvent>(
                service, METHODID_RUN_TURN)))
        .addMethod(
          getRunHostedTurnMethod(),
          io.grpc.stub.ServerCalls.asyncBidiStreamingCall(
            new MethodHandlers<
              turnpike.v1.HostMessage,
              turnpike.v1.TurnEvent>(
                service, METHODID_RUN_HOSTED_TURN)))
        .addMethod(
          getAttachTurnMethod(),
          io.grpc.stub.ServerCalls.asyncServerStreamingCall(
            new MethodHandlers<
              turnpike.v1.AttachTurnRequest,
              turnpike.v1.TurnEvent>(
                service, METHODID_ATTACH_TURN)))
        .addMethod(
          getCancelTurnMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.CancelTurnRequest,
              turnpike.v1.CancelTurnResponse>(
                service, METHODID_CANCEL_TURN)))
        .addMethod(
          getInvokeToolMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.InvokeToolRequest,
              turnpike.v1.InvokeToolResponse>(
                service, METHODID_INVOKE_TOOL)))
        .addMethod(
          getCompactHistoryMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.CompactHistoryRequest,
              turnpike.v1.CompactHistoryResponse>(
                service, METHODID_COMPACT_HISTORY)))
        .addMethod(
          getCountTokensMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.CountTokensRequest,
              turnpike.v1.CountTokensResponse>(
                service, METHODID_COUNT_TOKENS)))
        .addMethod(
          getPreviewTurnMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.PreviewTurnRequest,
              turnpike.v1.PreviewTurnResponse>(
                service, METHODID_PREVIEW_TURN)))
        .build();
  }

  private static abstract class TurnServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoFileDescriptorSupplier, io.grpc.protobuf.ProtoServiceDescriptorSupplier {
    TurnServiceBaseDescriptorSupplier() {}

    @java.lang.Override
    public com.google.protobuf.Descriptors.FileDescriptor getFileDescriptor() {
      return turnpike.v1.TurnServiceProto.getDescriptor();
    }

    @java.lang.Override
    public com.google.protobuf.Descriptors.ServiceDescriptor getServiceDescriptor() {
      return getFileDescriptor().findServiceByName("TurnService");
    }
  }

  private static final class TurnServiceFileDescriptorSupplier
      extends TurnServiceBaseDescriptorSupplier {
    TurnServiceFileDescriptorSupplier() {}
  }

  private static final class TurnServiceMethodDescriptorSupplier
      extends TurnServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoMethodDescriptorSupplier {
    private final java.lang.String methodName;

    TurnServiceMethodDescriptorSupplier(java.lang.String methodName) {
      this.methodName = methodName;
    }

    @java.lang.Override
    public com.google.protobuf.Descriptors.MethodDescriptor getMethodDescriptor() {
      return getServiceDescriptor().findMethodByName(methodName);
    }
  }

  private static volatile io.grpc.ServiceDescriptor serviceDescriptor;

  public static io.grpc.ServiceDescriptor getServiceDescriptor() {
    io.grpc.ServiceDescriptor result = serviceDescriptor;
    if (result == null) {
      synchronized (TurnServiceGrpc.class) {
        result = serviceDescriptor;
        if (result == null) {
          serviceDescriptor = result = io.grpc.ServiceDescriptor.newBuilder(SERVICE_NAME)
              .setSchemaDescriptor(new TurnServiceFileDescriptorSupplier())
              .addMethod(getRunTurnMethod())
              .addMethod(getRunHostedTurnMethod())
              .addMethod(getAttachTurnMethod())
              .addMethod(getCancelTurnMethod())
              .addMethod(getInvokeToolMethod())
              .addMethod(getCompactHistoryMethod())
              .addMethod(getCountTokensMethod())
              .addMethod(getPreviewTurnMethod())
              .build();
        }
      }
    }
    return result;
  }
}
