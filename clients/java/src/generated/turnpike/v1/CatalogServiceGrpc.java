package turnpike.v1;

import static io.grpc.MethodDescriptor.generateFullMethodName;

/**
 * <pre>
 * Says where a model lives, what it can do, what it costs, and who says so. Needs the `catalog` scope.
 * </pre>
 */
@io.grpc.stub.annotations.GrpcGenerated
public final class CatalogServiceGrpc {

  private CatalogServiceGrpc() {}

  public static final java.lang.String SERVICE_NAME = "turnpike.v1.CatalogService";

  // Static method descriptors that strictly reflect the proto.
  private static volatile io.grpc.MethodDescriptor<turnpike.v1.GetCatalogInfoRequest,
      turnpike.v1.GetCatalogInfoResponse> getGetCatalogInfoMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "GetCatalogInfo",
      requestType = turnpike.v1.GetCatalogInfoRequest.class,
      responseType = turnpike.v1.GetCatalogInfoResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.GetCatalogInfoRequest,
      turnpike.v1.GetCatalogInfoResponse> getGetCatalogInfoMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.GetCatalogInfoRequest, turnpike.v1.GetCatalogInfoResponse> getGetCatalogInfoMethod;
    if ((getGetCatalogInfoMethod = CatalogServiceGrpc.getGetCatalogInfoMethod) == null) {
      synchronized (CatalogServiceGrpc.class) {
        if ((getGetCatalogInfoMethod = CatalogServiceGrpc.getGetCatalogInfoMethod) == null) {
          CatalogServiceGrpc.getGetCatalogInfoMethod = getGetCatalogInfoMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.GetCatalogInfoRequest, turnpike.v1.GetCatalogInfoResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "GetCatalogInfo"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.GetCatalogInfoRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.GetCatalogInfoResponse.getDefaultInstance()))
              .setSchemaDescriptor(new CatalogServiceMethodDescriptorSupplier("GetCatalogInfo"))
              .build();
        }
      }
    }
    return getGetCatalogInfoMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.ListProvidersRequest,
      turnpike.v1.ListProvidersResponse> getListProvidersMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ListProviders",
      requestType = turnpike.v1.ListProvidersRequest.class,
      responseType = turnpike.v1.ListProvidersResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.ListProvidersRequest,
      turnpike.v1.ListProvidersResponse> getListProvidersMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.ListProvidersRequest, turnpike.v1.ListProvidersResponse> getListProvidersMethod;
    if ((getListProvidersMethod = CatalogServiceGrpc.getListProvidersMethod) == null) {
      synchronized (CatalogServiceGrpc.class) {
        if ((getListProvidersMethod = CatalogServiceGrpc.getListProvidersMethod) == null) {
          CatalogServiceGrpc.getListProvidersMethod = getListProvidersMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.ListProvidersRequest, turnpike.v1.ListProvidersResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ListProviders"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListProvidersRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListProvidersResponse.getDefaultInstance()))
              .setSchemaDescriptor(new CatalogServiceMethodDescriptorSupplier("ListProviders"))
              .build();
        }
      }
    }
    return getListProvidersMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.GetProviderRequest,
      turnpike.v1.GetProviderResponse> getGetProviderMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "GetProvider",
      requestType = turnpike.v1.GetProviderRequest.class,
      responseType = turnpike.v1.GetProviderResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.GetProviderRequest,
      turnpike.v1.GetProviderResponse> getGetProviderMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.GetProviderRequest, turnpike.v1.GetProviderResponse> getGetProviderMethod;
    if ((getGetProviderMethod = CatalogServiceGrpc.getGetProviderMethod) == null) {
      synchronized (CatalogServiceGrpc.class) {
        if ((getGetProviderMethod = CatalogServiceGrpc.getGetProviderMethod) == null) {
          CatalogServiceGrpc.getGetProviderMethod = getGetProviderMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.GetProviderRequest, turnpike.v1.GetProviderResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "GetProvider"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.GetProviderRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.GetProviderResponse.getDefaultInstance()))
              .setSchemaDescriptor(new CatalogServiceMethodDescriptorSupplier("GetProvider"))
              .build();
        }
      }
    }
    return getGetProviderMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.ListModelsRequest,
      turnpike.v1.ListModelsResponse> getListModelsMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ListModels",
      requestType = turnpike.v1.ListModelsRequest.class,
      responseType = turnpike.v1.ListModelsResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.ListModelsRequest,
      turnpike.v1.ListModelsResponse> getListModelsMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.ListModelsRequest, turnpike.v1.ListModelsResponse> getListModelsMethod;
    if ((getListModelsMethod = CatalogServiceGrpc.getListModelsMethod) == null) {
      synchronized (CatalogServiceGrpc.class) {
        if ((getListModelsMethod = CatalogServiceGrpc.getListModelsMethod) == null) {
          CatalogServiceGrpc.getListModelsMethod = getListModelsMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.ListModelsRequest, turnpike.v1.ListModelsResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ListModels"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListModelsRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListModelsResponse.getDefaultInstance()))
              .setSchemaDescriptor(new CatalogServiceMethodDescriptorSupplier("ListModels"))
              .build();
        }
      }
    }
    return getListModelsMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.GetModelRequest,
      turnpike.v1.GetModelResponse> getGetModelMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "GetModel",
      requestType = turnpike.v1.GetModelRequest.class,
      responseType = turnpike.v1.GetModelResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.GetModelRequest,
      turnpike.v1.GetModelResponse> getGetModelMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.GetModelRequest, turnpike.v1.GetModelResponse> getGetModelMethod;
    if ((getGetModelMethod = CatalogServiceGrpc.getGetModelMethod) == null) {
      synchronized (CatalogServiceGrpc.class) {
        if ((getGetModelMethod = CatalogServiceGrpc.getGetModelMethod) == null) {
          CatalogServiceGrpc.getGetModelMethod = getGetModelMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.GetModelRequest, turnpike.v1.GetModelResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "GetModel"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.GetModelRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.GetModelResponse.getDefaultInstance()))
              .setSchemaDescriptor(new CatalogServiceMethodDescriptorSupplier("GetModel"))
              .build();
        }
      }
    }
    return getGetModelMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.ResolveModelRequest,
      turnpike.v1.ResolveModelResponse> getResolveModelMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ResolveModel",
      requestType = turnpike.v1.ResolveModelRequest.class,
      responseType = turnpike.v1.ResolveModelResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.ResolveModelRequest,
      turnpike.v1.ResolveModelResponse> getResolveModelMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.ResolveModelRequest, turnpike.v1.ResolveModelResponse> getResolveModelMethod;
    if ((getResolveModelMethod = CatalogServiceGrpc.getResolveModelMethod) == null) {
      synchronized (CatalogServiceGrpc.class) {
        if ((getResolveModelMethod = CatalogServiceGrpc.getResolveModelMethod) == null) {
          CatalogServiceGrpc.getResolveModelMethod = getResolveModelMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.ResolveModelRequest, turnpike.v1.ResolveModelResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ResolveModel"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ResolveModelRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ResolveModelResponse.getDefaultInstance()))
              .setSchemaDescriptor(new CatalogServiceMethodDescriptorSupplier("ResolveModel"))
              .build();
        }
      }
    }
    return getResolveModelMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.EstimateCostRequest,
      turnpike.v1.EstimateCostResponse> getEstimateCostMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "EstimateCost",
      requestType = turnpike.v1.EstimateCostRequest.class,
      responseType = turnpike.v1.EstimateCostResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.EstimateCostRequest,
      turnpike.v1.EstimateCostResponse> getEstimateCostMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.EstimateCostRequest, turnpike.v1.EstimateCostResponse> getEstimateCostMethod;
    if ((getEstimateCostMethod = CatalogServiceGrpc.getEstimateCostMethod) == null) {
      synchronized (CatalogServiceGrpc.class) {
        if ((getEstimateCostMethod = CatalogServiceGrpc.getEstimateCostMethod) == null) {
          CatalogServiceGrpc.getEstimateCostMethod = getEstimateCostMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.EstimateCostRequest, turnpike.v1.EstimateCostResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "EstimateCost"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.EstimateCostRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.EstimateCostResponse.getDefaultInstance()))
              .setSchemaDescriptor(new CatalogServiceMethodDescriptorSupplier("EstimateCost"))
              .build();
        }
      }
    }
    return getEstimateCostMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.ListRejectionsRequest,
      turnpike.v1.ListRejectionsResponse> getListRejectionsMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ListRejections",
      requestType = turnpike.v1.ListRejectionsRequest.class,
      responseType = turnpike.v1.ListRejectionsResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.ListRejectionsRequest,
      turnpike.v1.ListRejectionsResponse> getListRejectionsMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.ListRejectionsRequest, turnpike.v1.ListRejectionsResponse> getListRejectionsMethod;
    if ((getListRejectionsMethod = CatalogServiceGrpc.getListRejectionsMethod) == null) {
      synchronized (CatalogServiceGrpc.class) {
        if ((getListRejectionsMethod = CatalogServiceGrpc.getListRejectionsMethod) == null) {
          CatalogServiceGrpc.getListRejectionsMethod = getListRejectionsMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.ListRejectionsRequest, turnpike.v1.ListRejectionsResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ListRejections"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListRejectionsRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListRejectionsResponse.getDefaultInstance()))
              .setSchemaDescriptor(new CatalogServiceMethodDescriptorSupplier("ListRejections"))
              .build();
        }
      }
    }
    return getListRejectionsMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.DiscoverModelsRequest,
      turnpike.v1.DiscoverModelsResponse> getDiscoverModelsMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "DiscoverModels",
      requestType = turnpike.v1.DiscoverModelsRequest.class,
      responseType = turnpike.v1.DiscoverModelsResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.DiscoverModelsRequest,
      turnpike.v1.DiscoverModelsResponse> getDiscoverModelsMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.DiscoverModelsRequest, turnpike.v1.DiscoverModelsResponse> getDiscoverModelsMethod;
    if ((getDiscoverModelsMethod = CatalogServiceGrpc.getDiscoverModelsMethod) == null) {
      synchronized (CatalogServiceGrpc.class) {
        if ((getDiscoverModelsMethod = CatalogServiceGrpc.getDiscoverModelsMethod) == null) {
          CatalogServiceGrpc.getDiscoverModelsMethod = getDiscoverModelsMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.DiscoverModelsRequest, turnpike.v1.DiscoverModelsResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "DiscoverModels"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.DiscoverModelsRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.DiscoverModelsResponse.getDefaultInstance()))
              .setSchemaDescriptor(new CatalogServiceMethodDescriptorSupplier("DiscoverModels"))
              .build();
        }
      }
    }
    return getDiscoverModelsMethod;
  }

  /**
   * Creates a new async stub that supports all call types for the service
   */
  public static CatalogServiceStub newStub(io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<CatalogServiceStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<CatalogServiceStub>() {
        @java.lang.Override
        public CatalogServiceStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new CatalogServiceStub(channel, callOptions);
        }
      };
    return CatalogServiceStub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports all types of calls on the service
   */
  public static CatalogServiceBlockingV2Stub newBlockingV2Stub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<CatalogServiceBlockingV2Stub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<CatalogServiceBlockingV2Stub>() {
        @java.lang.Override
        public CatalogServiceBlockingV2Stub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new CatalogServiceBlockingV2Stub(channel, callOptions);
        }
      };
    return CatalogServiceBlockingV2Stub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports unary and streaming output calls on the service
   */
  public static CatalogServiceBlockingStub newBlockingStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<CatalogServiceBlockingStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<CatalogServiceBlockingStub>() {
        @java.lang.Override
        public CatalogServiceBlockingStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new CatalogServiceBlockingStub(channel, callOptions);
        }
      };
    return CatalogServiceBlockingStub.newStub(factory, channel);
  }

  /**
   * Creates a new ListenableFuture-style stub that supports unary calls on the service
   */
  public static CatalogServiceFutureStub newFutureStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<CatalogServiceFutureStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<CatalogServiceFutureStub>() {
        @java.lang.Override
        public CatalogServiceFutureStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new CatalogServiceFutureStub(channel, callOptions);
        }
      };
    return CatalogServiceFutureStub.newStub(factory, channel);
  }

  /**
   * <pre>
   * Says where a model lives, what it can do, what it costs, and who says so. Needs the `catalog` scope.
   * </pre>
   */
  public interface AsyncService {

    /**
     * <pre>
     * The catalog's version, sources and size.
     * </pre>
     */
    default void getCatalogInfo(turnpike.v1.GetCatalogInfoRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.GetCatalogInfoResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getGetCatalogInfoMethod(), responseObserver);
    }

    /**
     * <pre>
     * Lists providers by id.
     * </pre>
     */
    default void listProviders(turnpike.v1.ListProvidersRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListProvidersResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getListProvidersMethod(), responseObserver);
    }

    /**
     * <pre>
     * One provider.
     * </pre>
     */
    default void getProvider(turnpike.v1.GetProviderRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.GetProviderResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getGetProviderMethod(), responseObserver);
    }

    /**
     * <pre>
     * Searches the models.
     * </pre>
     */
    default void listModels(turnpike.v1.ListModelsRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListModelsResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getListModelsMethod(), responseObserver);
    }

    /**
     * <pre>
     * One model.
     * </pre>
     */
    default void getModel(turnpike.v1.GetModelRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.GetModelResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getGetModelMethod(), responseObserver);
    }

    /**
     * <pre>
     * Where a request for a model would go, under this server's config.
     * </pre>
     */
    default void resolveModel(turnpike.v1.ResolveModelRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ResolveModelResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getResolveModelMethod(), responseObserver);
    }

    /**
     * <pre>
     * What some tokens would cost.
     * </pre>
     */
    default void estimateCost(turnpike.v1.EstimateCostRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.EstimateCostResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getEstimateCostMethod(), responseObserver);
    }

    /**
     * <pre>
     * Says why something was left out.
     * </pre>
     */
    default void listRejections(turnpike.v1.ListRejectionsRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListRejectionsResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getListRejectionsMethod(), responseObserver);
    }

    /**
     * <pre>
     * Asks a provider, with the operator's key, for its live list. It changes nothing.
     * </pre>
     */
    default void discoverModels(turnpike.v1.DiscoverModelsRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.DiscoverModelsResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getDiscoverModelsMethod(), responseObserver);
    }
  }

  /**
   * Base class for the server implementation of the service CatalogService.
   * <pre>
   * Says where a model lives, what it can do, what it costs, and who says so. Needs the `catalog` scope.
   * </pre>
   */
  public static abstract class CatalogServiceImplBase
      implements io.grpc.BindableService, AsyncService {

    @java.lang.Override public final io.grpc.ServerServiceDefinition bindService() {
      return CatalogServiceGrpc.bindService(this);
    }
  }

  /**
   * A stub to allow clients to do asynchronous rpc calls to service CatalogService.
   * <pre>
   * Says where a model lives, what it can do, what it costs, and who says so. Needs the `catalog` scope.
   * </pre>
   */
  public static final class CatalogServiceStub
      extends io.grpc.stub.AbstractAsyncStub<CatalogServiceStub> {
    private CatalogServiceStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected CatalogServiceStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new CatalogServiceStub(channel, callOptions);
    }

    /**
     * <pre>
     * The catalog's version, sources and size.
     * </pre>
     */
    public void getCatalogInfo(turnpike.v1.GetCatalogInfoRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.GetCatalogInfoResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getGetCatalogInfoMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Lists providers by id.
     * </pre>
     */
    public void listProviders(turnpike.v1.ListProvidersRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListProvidersResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getListProvidersMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * One provider.
     * </pre>
     */
    public void getProvider(turnpike.v1.GetProviderRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.GetProviderResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getGetProviderMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Searches the models.
     * </pre>
     */
    public void listModels(turnpike.v1.ListModelsRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListModelsResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getListModelsMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * One model.
     * </pre>
     */
    public void getModel(turnpike.v1.GetModelRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.GetModelResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getGetModelMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Where a request for a model would go, under this server's config.
     * </pre>
     */
    public void resolveModel(turnpike.v1.ResolveModelRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ResolveModelResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getResolveModelMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * What some tokens would cost.
     * </pre>
     */
    public void estimateCost(turnpike.v1.EstimateCostRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.EstimateCostResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getEstimateCostMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Says why something was left out.
     * </pre>
     */
    public void listRejections(turnpike.v1.ListRejectionsRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListRejectionsResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getListRejectionsMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Asks a provider, with the operator's key, for its live list. It changes nothing.
     * </pre>
     */
    public void discoverModels(turnpike.v1.DiscoverModelsRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.DiscoverModelsResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getDiscoverModelsMethod(), getCallOptions()), request, responseObserver);
    }
  }

  /**
   * A stub to allow clients to do synchronous rpc calls to service CatalogService.
   * <pre>
   * Says where a model lives, what it can do, what it costs, and who says so. Needs the `catalog` scope.
   * </pre>
   */
  public static final class CatalogServiceBlockingV2Stub
      extends io.grpc.stub.AbstractBlockingStub<CatalogServiceBlockingV2Stub> {
    private CatalogServiceBlockingV2Stub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected CatalogServiceBlockingV2Stub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new CatalogServiceBlockingV2Stub(channel, callOptions);
    }

    /**
     * <pre>
     * The catalog's version, sources and size.
     * </pre>
     */
    public turnpike.v1.GetCatalogInfoResponse getCatalogInfo(turnpike.v1.GetCatalogInfoRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getGetCatalogInfoMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Lists providers by id.
     * </pre>
     */
    public turnpike.v1.ListProvidersResponse listProviders(turnpike.v1.ListProvidersRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getListProvidersMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * One provider.
     * </pre>
     */
    public turnpike.v1.GetProviderResponse getProvider(turnpike.v1.GetProviderRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getGetProviderMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Searches the models.
     * </pre>
     */
    public turnpike.v1.ListModelsResponse listModels(turnpike.v1.ListModelsRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getListModelsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * One model.
     * </pre>
     */
    public turnpike.v1.GetModelResponse getModel(turnpike.v1.GetModelRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getGetModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Where a request for a model would go, under this server's config.
     * </pre>
     */
    public turnpike.v1.ResolveModelResponse resolveModel(turnpike.v1.ResolveModelRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getResolveModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * What some tokens would cost.
     * </pre>
     */
    public turnpike.v1.EstimateCostResponse estimateCost(turnpike.v1.EstimateCostRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getEstimateCostMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Says why something was left out.
     * </pre>
     */
    public turnpike.v1.ListRejectionsResponse listRejections(turnpike.v1.ListRejectionsRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getListRejectionsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Asks a provider, with the operator's key, for its live list. It changes nothing.
     * </pre>
     */
    public turnpike.v1.DiscoverModelsResponse discoverModels(turnpike.v1.DiscoverModelsRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getDiscoverModelsMethod(), getCallOptions(), request);
    }
  }

  /**
   * A stub to allow clients to do limited synchronous rpc calls to service CatalogService.
   * <pre>
   * Says where a model lives, what it can do, what it costs, and who says so. Needs the `catalog` scope.
   * </pre>
   */
  public static final class CatalogServiceBlockingStub
      extends io.grpc.stub.AbstractBlockingStub<CatalogServiceBlockingStub> {
    private CatalogServiceBlockingStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected CatalogServiceBlockingStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new CatalogServiceBlockingStub(channel, callOptions);
    }

    /**
     * <pre>
     * The catalog's version, sources and size.
     * </pre>
     */
    public turnpike.v1.GetCatalogInfoResponse getCatalogInfo(turnpike.v1.GetCatalogInfoRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getGetCatalogInfoMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Lists providers by id.
     * </pre>
     */
    public turnpike.v1.ListProvidersResponse listProviders(turnpike.v1.ListProvidersRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getListProvidersMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * One provider.
     * </pre>
     */
    public turnpike.v1.GetProviderResponse getProvider(turnpike.v1.GetProviderRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getGetProviderMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Searches the models.
     * </pre>
     */
    public turnpike.v1.ListModelsResponse listModels(turnpike.v1.ListModelsRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getListModelsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * One model.
     * </pre>
     */
    public turnpike.v1.GetModelResponse getModel(turnpike.v1.GetModelRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getGetModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Where a request for a model would go, under this server's config.
     * </pre>
     */
    public turnpike.v1.ResolveModelResponse resolveModel(turnpike.v1.ResolveModelRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getResolveModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * What some tokens would cost.
     * </pre>
     */
    public turnpike.v1.EstimateCostResponse estimateCost(turnpike.v1.EstimateCostRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getEstimateCostMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Says why something was left out.
     * </pre>
     */
    public turnpike.v1.ListRejectionsResponse listRejections(turnpike.v1.ListRejectionsRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getListRejectionsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Asks a provider, with the operator's key, for its live list. It changes nothing.
     * </pre>
     */
    public turnpike.v1.DiscoverModelsResponse discoverModels(turnpike.v1.DiscoverModelsRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getDiscoverModelsMethod(), getCallOptions(), request);
    }
  }

  /**
   * A stub to allow clients to do ListenableFuture-style rpc calls to service CatalogService.
   * <pre>
   * Says where a model lives, what it can do, what it costs, and who says so. Needs the `catalog` scope.
   * </pre>
   */
  public static final class CatalogServiceFutureStub
      extends io.grpc.stub.AbstractFutureStub<CatalogServiceFutureStub> {
    private CatalogServiceFutureStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected CatalogServiceFutureStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new CatalogServiceFutureStub(channel, callOptions);
    }

    /**
     * <pre>
     * The catalog's version, sources and size.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.GetCatalogInfoResponse> getCatalogInfo(
        turnpike.v1.GetCatalogInfoRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getGetCatalogInfoMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Lists providers by id.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.ListProvidersResponse> listProviders(
        turnpike.v1.ListProvidersRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getListProvidersMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * One provider.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.GetProviderResponse> getProvider(
        turnpike.v1.GetProviderRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getGetProviderMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Searches the models.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.ListModelsResponse> listModels(
        turnpike.v1.ListModelsRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getListModelsMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * One model.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.GetModelResponse> getModel(
        turnpike.v1.GetModelRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getGetModelMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Where a request for a model would go, under this server's config.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.ResolveModelResponse> resolveModel(
        turnpike.v1.ResolveModelRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getResolveModelMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * What some tokens would cost.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.EstimateCostResponse> estimateCost(
        turnpike.v1.EstimateCostRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getEstimateCostMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Says why something was left out.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.ListRejectionsResponse> listRejections(
        turnpike.v1.ListRejectionsRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getListRejectionsMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Asks a provider, with the operator's key, for its live list. It changes nothing.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.DiscoverModelsResponse> discoverModels(
        turnpike.v1.DiscoverModelsRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getDiscoverModelsMethod(), getCallOptions()), request);
    }
  }

  private static final int METHODID_GET_CATALOG_INFO = 0;
  private static final int METHODID_LIST_PROVIDERS = 1;
  private static final int METHODID_GET_PROVIDER = 2;
  private static final int METHODID_LIST_MODELS = 3;
  private static final int METHODID_GET_MODEL = 4;
  private static final int METHODID_RESOLVE_MODEL = 5;
  private static final int METHODID_ESTIMATE_COST = 6;
  private static final int METHODID_LIST_REJECTIONS = 7;
  private static final int METHODID_DISCOVER_MODELS = 8;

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
        case METHODID_GET_CATALOG_INFO:
          serviceImpl.getCatalogInfo((turnpike.v1.GetCatalogInfoRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.GetCatalogInfoResponse>) responseObserver);
          break;
        case METHODID_LIST_PROVIDERS:
          serviceImpl.listProviders((turnpike.v1.ListProvidersRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.ListProvidersResponse>) responseObserver);
          break;
        case METHODID_GET_PROVIDER:
          serviceImpl.getProvider((turnpike.v1.GetProviderRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.GetProviderResponse>) responseObserver);
          break;
        case METHODID_LIST_MODELS:
          serviceImpl.listModels((turnpike.v1.ListModelsRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.ListModelsResponse>) responseObserver);
          break;
        case METHODID_GET_MODEL:
          serviceImpl.getModel((turnpike.v1.GetModelRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.GetModelResponse>) responseObserver);
          break;
        case METHODID_RESOLVE_MODEL:
          serviceImpl.resolveModel((turnpike.v1.ResolveModelRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.ResolveModelResponse>) responseObserver);
          break;
        case METHODID_ESTIMATE_COST:
          serviceImpl.estimateCost((turnpike.v1.EstimateCostRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.EstimateCostResponse>) responseObserver);
          break;
        case METHODID_LIST_REJECTIONS:
          serviceImpl.listRejections((turnpike.v1.ListRejectionsRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.ListRejectionsResponse>) responseObserver);
          break;
        case METHODID_DISCOVER_MODELS:
          serviceImpl.discoverModels((turnpike.v1.DiscoverModelsRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.DiscoverModelsResponse>) responseObserver);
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
        default:
          throw new AssertionError();
      }
    }
  }

  public static final io.grpc.ServerServiceDefinition bindService(AsyncService service) {
    return io.grpc.ServerServiceDefinition.builder(getServiceDescriptor())
        .addMethod(
          getGetCatalogInfoMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.GetCatalogInfoRequest,
              turnpike.v1.GetCatalogInfoResponse>(
                service, METHODID_GET_CATALOG_INFO)))
        .addMethod(
          getListProvidersMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.ListProvidersRequest,
              turnpike.v1.ListProvidersResponse>(
                service, METHODID_LIST_PROVIDERS)))
        .addMethod(
          getGetProviderMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.GetProviderRequest,
              turnpike.v1.GetProviderResponse>(
                service, METHODID_GET_PROVIDER)))
        .addMethod(
          getListModelsMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.ListModelsRequest,
              turnpike.v1.ListModelsResponse>(
                service, METHODID_LIST_MODELS)))
        .addMethod(
          getGetModelMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.GetModelRequest,
              turnpike.v1.GetModelResponse>(
                service, METHODID_GET_MODEL)))
        .addMethod(
          getResolveModelMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.ResolveModelRequest,
              turnpike.v1.ResolveModelResponse>(
                service, METHODID_RESOLVE_MODEL)))
        .addMethod(
          getEstimateCostMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.EstimateCostRequest,
              turnpike.v1.EstimateCostResponse>(
                service, METHODID_ESTIMATE_COST)))
        .addMethod(
          getListRejectionsMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.ListRejectionsRequest,
              turnpike.v1.ListRejectionsResponse>(
                service, METHODID_LIST_REJECTIONS)))
        .addMethod(
          getDiscoverModelsMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.DiscoverModelsRequest,
              turnpike.v1.DiscoverModelsResponse>(
                service, METHODID_DISCOVER_MODELS)))
        .build();
  }

  private static abstract class CatalogServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoFileDescriptorSupplier, io.grpc.protobuf.ProtoServiceDescriptorSupplier {
    CatalogServiceBaseDescriptorSupplier() {}

    @java.lang.Override
    public com.google.protobuf.Descriptors.FileDescriptor getFileDescriptor() {
      return turnpike.v1.CatalogServiceProto.getDescriptor();
    }

    @java.lang.Override
    public com.google.protobuf.Descriptors.ServiceDescriptor getServiceDescriptor() {
      return getFileDescriptor().findServiceByName("CatalogService");
    }
  }

  private static final class CatalogServiceFileDescriptorSupplier
      extends CatalogServiceBaseDescriptorSupplier {
    CatalogServiceFileDescriptorSupplier() {}
  }

  private static final class CatalogServiceMethodDescriptorSupplier
      extends CatalogServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoMethodDescriptorSupplier {
    private final java.lang.String methodName;

    CatalogServiceMethodDescriptorSupplier(java.lang.String methodName) {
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
      synchronized (CatalogServiceGrpc.class) {
        result = serviceDescriptor;
        if (result == null) {
          serviceDescriptor = result = io.grpc.ServiceDescriptor.newBuilder(SERVICE_NAME)
              .setSchemaDescriptor(new CatalogServiceFileDescriptorSupplier())
              .addMethod(getGetCatalogInfoMethod())
              .addMethod(getListProvidersMethod())
              .addMethod(getGetProviderMethod())
              .addMethod(getListModelsMethod())
              .addMethod(getGetModelMethod())
              .addMethod(getResolveModelMethod())
              .addMethod(getEstimateCostMethod())
              .addMethod(getListRejectionsMethod())
              .addMethod(getDiscoverModelsMethod())
              .build();
        }
      }
    }
    return result;
  }
}
