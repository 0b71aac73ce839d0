package turnpike.v1;

import static io.grpc.MethodDescriptor.generateFullMethodName;

/**
 * <pre>
 * Reads profiles with the `run` scope, and changes them with `admin`. What is put lives in the store and serves on
 * every replica. The config file is the durable place, and nothing from it can be replaced or deleted here.
 * </pre>
 */
@io.grpc.stub.annotations.GrpcGenerated
public final class ProfileServiceGrpc {

  private ProfileServiceGrpc() {}

  public static final java.lang.String SERVICE_NAME = "turnpike.v1.ProfileService";

  // Static method descriptors that strictly reflect the proto.
  private static volatile io.grpc.MethodDescriptor<turnpike.v1.ListProfilesRequest,
      turnpike.v1.ListProfilesResponse> getListProfilesMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ListProfiles",
      requestType = turnpike.v1.ListProfilesRequest.class,
      responseType = turnpike.v1.ListProfilesResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.ListProfilesRequest,
      turnpike.v1.ListProfilesResponse> getListProfilesMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.ListProfilesRequest, turnpike.v1.ListProfilesResponse> getListProfilesMethod;
    if ((getListProfilesMethod = ProfileServiceGrpc.getListProfilesMethod) == null) {
      synchronized (ProfileServiceGrpc.class) {
        if ((getListProfilesMethod = ProfileServiceGrpc.getListProfilesMethod) == null) {
          ProfileServiceGrpc.getListProfilesMethod = getListProfilesMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.ListProfilesRequest, turnpike.v1.ListProfilesResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ListProfiles"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListProfilesRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListProfilesResponse.getDefaultInstance()))
              .setSchemaDescriptor(new ProfileServiceMethodDescriptorSupplier("ListProfiles"))
              .build();
        }
      }
    }
    return getListProfilesMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.GetProfileRequest,
      turnpike.v1.GetProfileResponse> getGetProfileMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "GetProfile",
      requestType = turnpike.v1.GetProfileRequest.class,
      responseType = turnpike.v1.GetProfileResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.GetProfileRequest,
      turnpike.v1.GetProfileResponse> getGetProfileMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.GetProfileRequest, turnpike.v1.GetProfileResponse> getGetProfileMethod;
    if ((getGetProfileMethod = ProfileServiceGrpc.getGetProfileMethod) == null) {
      synchronized (ProfileServiceGrpc.class) {
        if ((getGetProfileMethod = ProfileServiceGrpc.getGetProfileMethod) == null) {
          ProfileServiceGrpc.getGetProfileMethod = getGetProfileMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.GetProfileRequest, turnpike.v1.GetProfileResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "GetProfile"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.GetProfileRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.GetProfileResponse.getDefaultInstance()))
              .setSchemaDescriptor(new ProfileServiceMethodDescriptorSupplier("GetProfile"))
              .build();
        }
      }
    }
    return getGetProfileMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.ListToolsRequest,
      turnpike.v1.ListToolsResponse> getListToolsMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ListTools",
      requestType = turnpike.v1.ListToolsRequest.class,
      responseType = turnpike.v1.ListToolsResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.ListToolsRequest,
      turnpike.v1.ListToolsResponse> getListToolsMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.ListToolsRequest, turnpike.v1.ListToolsResponse> getListToolsMethod;
    if ((getListToolsMethod = ProfileServiceGrpc.getListToolsMethod) == null) {
      synchronized (ProfileServiceGrpc.class) {
        if ((getListToolsMethod = ProfileServiceGrpc.getListToolsMethod) == null) {
          ProfileServiceGrpc.getListToolsMethod = getListToolsMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.ListToolsRequest, turnpike.v1.ListToolsResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ListTools"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListToolsRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListToolsResponse.getDefaultInstance()))
              .setSchemaDescriptor(new ProfileServiceMethodDescriptorSupplier("ListTools"))
              .build();
        }
      }
    }
    return getListToolsMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.PutProfilesRequest,
      turnpike.v1.PutProfilesResponse> getPutProfilesMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "PutProfiles",
      requestType = turnpike.v1.PutProfilesRequest.class,
      responseType = turnpike.v1.PutProfilesResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.PutProfilesRequest,
      turnpike.v1.PutProfilesResponse> getPutProfilesMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.PutProfilesRequest, turnpike.v1.PutProfilesResponse> getPutProfilesMethod;
    if ((getPutProfilesMethod = ProfileServiceGrpc.getPutProfilesMethod) == null) {
      synchronized (ProfileServiceGrpc.class) {
        if ((getPutProfilesMethod = ProfileServiceGrpc.getPutProfilesMethod) == null) {
          ProfileServiceGrpc.getPutProfilesMethod = getPutProfilesMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.PutProfilesRequest, turnpike.v1.PutProfilesResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "PutProfiles"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.PutProfilesRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.PutProfilesResponse.getDefaultInstance()))
              .setSchemaDescriptor(new ProfileServiceMethodDescriptorSupplier("PutProfiles"))
              .build();
        }
      }
    }
    return getPutProfilesMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.DeleteProfileRequest,
      turnpike.v1.DeleteProfileResponse> getDeleteProfileMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "DeleteProfile",
      requestType = turnpike.v1.DeleteProfileRequest.class,
      responseType = turnpike.v1.DeleteProfileResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.DeleteProfileRequest,
      turnpike.v1.DeleteProfileResponse> getDeleteProfileMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.DeleteProfileRequest, turnpike.v1.DeleteProfileResponse> getDeleteProfileMethod;
    if ((getDeleteProfileMethod = ProfileServiceGrpc.getDeleteProfileMethod) == null) {
      synchronized (ProfileServiceGrpc.class) {
        if ((getDeleteProfileMethod = ProfileServiceGrpc.getDeleteProfileMethod) == null) {
          ProfileServiceGrpc.getDeleteProfileMethod = getDeleteProfileMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.DeleteProfileRequest, turnpike.v1.DeleteProfileResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "DeleteProfile"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.DeleteProfileRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.DeleteProfileResponse.getDefaultInstance()))
              .setSchemaDescriptor(new ProfileServiceMethodDescriptorSupplier("DeleteProfile"))
              .build();
        }
      }
    }
    return getDeleteProfileMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.GetSchemaRequest,
      turnpike.v1.GetSchemaResponse> getGetSchemaMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "GetSchema",
      requestType = turnpike.v1.GetSchemaRequest.class,
      responseType = turnpike.v1.GetSchemaResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.GetSchemaRequest,
      turnpike.v1.GetSchemaResponse> getGetSchemaMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.GetSchemaRequest, turnpike.v1.GetSchemaResponse> getGetSchemaMethod;
    if ((getGetSchemaMethod = ProfileServiceGrpc.getGetSchemaMethod) == null) {
      synchronized (ProfileServiceGrpc.class) {
        if ((getGetSchemaMethod = ProfileServiceGrpc.getGetSchemaMethod) == null) {
          ProfileServiceGrpc.getGetSchemaMethod = getGetSchemaMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.GetSchemaRequest, turnpike.v1.GetSchemaResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "GetSchema"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.GetSchemaRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.GetSchemaResponse.getDefaultInstance()))
              .setSchemaDescriptor(new ProfileServiceMethodDescriptorSupplier("GetSchema"))
              .build();
        }
      }
    }
    return getGetSchemaMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.ListSchemasRequest,
      turnpike.v1.ListSchemasResponse> getListSchemasMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ListSchemas",
      requestType = turnpike.v1.ListSchemasRequest.class,
      responseType = turnpike.v1.ListSchemasResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.ListSchemasRequest,
      turnpike.v1.ListSchemasResponse> getListSchemasMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.ListSchemasRequest, turnpike.v1.ListSchemasResponse> getListSchemasMethod;
    if ((getListSchemasMethod = ProfileServiceGrpc.getListSchemasMethod) == null) {
      synchronized (ProfileServiceGrpc.class) {
        if ((getListSchemasMethod = ProfileServiceGrpc.getListSchemasMethod) == null) {
          ProfileServiceGrpc.getListSchemasMethod = getListSchemasMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.ListSchemasRequest, turnpike.v1.ListSchemasResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ListSchemas"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListSchemasRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.ListSchemasResponse.getDefaultInstance()))
              .setSchemaDescriptor(new ProfileServiceMethodDescriptorSupplier("ListSchemas"))
              .build();
        }
      }
    }
    return getListSchemasMethod;
  }

  private static volatile io.grpc.MethodDescriptor<turnpike.v1.DeleteSchemaRequest,
      turnpike.v1.DeleteSchemaResponse> getDeleteSchemaMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "DeleteSchema",
      requestType = turnpike.v1.DeleteSchemaRequest.class,
      responseType = turnpike.v1.DeleteSchemaResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<turnpike.v1.DeleteSchemaRequest,
      turnpike.v1.DeleteSchemaResponse> getDeleteSchemaMethod() {
    io.grpc.MethodDescriptor<turnpike.v1.DeleteSchemaRequest, turnpike.v1.DeleteSchemaResponse> getDeleteSchemaMethod;
    if ((getDeleteSchemaMethod = ProfileServiceGrpc.getDeleteSchemaMethod) == null) {
      synchronized (ProfileServiceGrpc.class) {
        if ((getDeleteSchemaMethod = ProfileServiceGrpc.getDeleteSchemaMethod) == null) {
          ProfileServiceGrpc.getDeleteSchemaMethod = getDeleteSchemaMethod =
              io.grpc.MethodDescriptor.<turnpike.v1.DeleteSchemaRequest, turnpike.v1.DeleteSchemaResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "DeleteSchema"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.DeleteSchemaRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  turnpike.v1.DeleteSchemaResponse.getDefaultInstance()))
              .setSchemaDescriptor(new ProfileServiceMethodDescriptorSupplier("DeleteSchema"))
              .build();
        }
      }
    }
    return getDeleteSchemaMethod;
  }

  /**
   * Creates a new async stub that supports all call types for the service
   */
  public static ProfileServiceStub newStub(io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<ProfileServiceStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<ProfileServiceStub>() {
        @java.lang.Override
        public ProfileServiceStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new ProfileServiceStub(channel, callOptions);
        }
      };
    return ProfileServiceStub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports all types of calls on the service
   */
  public static ProfileServiceBlockingV2Stub newBlockingV2Stub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<ProfileServiceBlockingV2Stub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<ProfileServiceBlockingV2Stub>() {
        @java.lang.Override
        public ProfileServiceBlockingV2Stub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new ProfileServiceBlockingV2Stub(channel, callOptions);
        }
      };
    return ProfileServiceBlockingV2Stub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports unary and streaming output calls on the service
   */
  public static ProfileServiceBlockingStub newBlockingStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<ProfileServiceBlockingStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<ProfileServiceBlockingStub>() {
        @java.lang.Override
        public ProfileServiceBlockingStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new ProfileServiceBlockingStub(channel, callOptions);
        }
      };
    return ProfileServiceBlockingStub.newStub(factory, channel);
  }

  /**
   * Creates a new ListenableFuture-style stub that supports unary calls on the service
   */
  public static ProfileServiceFutureStub newFutureStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<ProfileServiceFutureStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<ProfileServiceFutureStub>() {
        @java.lang.Override
        public ProfileServiceFutureStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new ProfileServiceFutureStub(channel, callOptions);
        }
      };
    return ProfileServiceFutureStub.newStub(factory, channel);
  }

  /**
   * <pre>
   * Reads profiles with the `run` scope, and changes them with `admin`. What is put lives in the store and serves on
   * every replica. The config file is the durable place, and nothing from it can be replaced or deleted here.
   * </pre>
   */
  public interface AsyncService {

    /**
     * <pre>
     * The profiles that the caller may run.
     * </pre>
     */
    default void listProfiles(turnpike.v1.ListProfilesRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListProfilesResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getListProfilesMethod(), responseObserver);
    }

    /**
     * <pre>
     * One profile.
     * </pre>
     */
    default void getProfile(turnpike.v1.GetProfileRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.GetProfileResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getGetProfileMethod(), responseObserver);
    }

    /**
     * <pre>
     * The configured tools that a profile allows.
     * </pre>
     */
    default void listTools(turnpike.v1.ListToolsRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListToolsResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getListToolsMethod(), responseObserver);
    }

    /**
     * <pre>
     * Registers or replaces profiles and schemas: all of them or none. Every fault is reported, by its path.
     * The key must cover each profile, its compactors, and each profile that uses a schema that is changed.
     * </pre>
     */
    default void putProfiles(turnpike.v1.PutProfilesRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.PutProfilesResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getPutProfilesMethod(), responseObserver);
    }

    /**
     * <pre>
     * Removes a registered profile, unless another compacts with it.
     * </pre>
     */
    default void deleteProfile(turnpike.v1.DeleteProfileRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.DeleteProfileResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getDeleteProfileMethod(), responseObserver);
    }

    /**
     * <pre>
     * One schema. Needs `admin`.
     * </pre>
     */
    default void getSchema(turnpike.v1.GetSchemaRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.GetSchemaResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getGetSchemaMethod(), responseObserver);
    }

    /**
     * <pre>
     * The schemas. Needs `admin`.
     * </pre>
     */
    default void listSchemas(turnpike.v1.ListSchemasRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListSchemasResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getListSchemasMethod(), responseObserver);
    }

    /**
     * <pre>
     * Removes a registered schema, unless a profile uses it.
     * </pre>
     */
    default void deleteSchema(turnpike.v1.DeleteSchemaRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.DeleteSchemaResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getDeleteSchemaMethod(), responseObserver);
    }
  }

  /**
   * Base class for the server implementation of the service ProfileService.
   * <pre>
   * Reads profiles with the `run` scope, and changes them with `admin`. What is put lives in the store and serves on
   * every replica. The config file is the durable place, and nothing from it can be replaced or deleted here.
   * </pre>
   */
  public static abstract class ProfileServiceImplBase
      implements io.grpc.BindableService, AsyncService {

    @java.lang.Override public final io.grpc.ServerServiceDefinition bindService() {
      return ProfileServiceGrpc.bindService(this);
    }
  }

  /**
   * A stub to allow clients to do asynchronous rpc calls to service ProfileService.
   * <pre>
   * Reads profiles with the `run` scope, and changes them with `admin`. What is put lives in the store and serves on
   * every replica. The config file is the durable place, and nothing from it can be replaced or deleted here.
   * </pre>
   */
  public static final class ProfileServiceStub
      extends io.grpc.stub.AbstractAsyncStub<ProfileServiceStub> {
    private ProfileServiceStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected ProfileServiceStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new ProfileServiceStub(channel, callOptions);
    }

    /**
     * <pre>
     * The profiles that the caller may run.
     * </pre>
     */
    public void listProfiles(turnpike.v1.ListProfilesRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListProfilesResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getListProfilesMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * One profile.
     * </pre>
     */
    public void getProfile(turnpike.v1.GetProfileRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.GetProfileResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getGetProfileMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * The configured tools that a profile allows.
     * </pre>
     */
    public void listTools(turnpike.v1.ListToolsRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListToolsResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getListToolsMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Registers or replaces profiles and schemas: all of them or none. Every fault is reported, by its path.
     * The key must cover each profile, its compactors, and each profile that uses a schema that is changed.
     * </pre>
     */
    public void putProfiles(turnpike.v1.PutProfilesRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.PutProfilesResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getPutProfilesMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Removes a registered profile, unless another compacts with it.
     * </pre>
     */
    public void deleteProfile(turnpike.v1.DeleteProfileRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.DeleteProfileResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getDeleteProfileMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * One schema. Needs `admin`.
     * </pre>
     */
    public void getSchema(turnpike.v1.GetSchemaRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.GetSchemaResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getGetSchemaMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * The schemas. Needs `admin`.
     * </pre>
     */
    public void listSchemas(turnpike.v1.ListSchemasRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.ListSchemasResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getListSchemasMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Removes a registered schema, unless a profile uses it.
     * </pre>
     */
    public void deleteSchema(turnpike.v1.DeleteSchemaRequest request,
        io.grpc.stub.StreamObserver<turnpike.v1.DeleteSchemaResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getDeleteSchemaMethod(), getCallOptions()), request, responseObserver);
    }
  }

  /**
   * A stub to allow clients to do synchronous rpc calls to service ProfileService.
   * <pre>
   * Reads profiles with the `run` scope, and changes them with `admin`. What is put lives in the store and serves on
   * every replica. The config file is the durable place, and nothing from it can be replaced or deleted here.
   * </pre>
   */
  public static final class ProfileServiceBlockingV2Stub
      extends io.grpc.stub.AbstractBlockingStub<ProfileServiceBlockingV2Stub> {
    private ProfileServiceBlockingV2Stub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected ProfileServiceBlockingV2Stub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new ProfileServiceBlockingV2Stub(channel, callOptions);
    }

    /**
     * <pre>
     * The profiles that the caller may run.
     * </pre>
     */
    public turnpike.v1.ListProfilesResponse listProfiles(turnpike.v1.ListProfilesRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getListProfilesMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * One profile.
     * </pre>
     */
    public turnpike.v1.GetProfileResponse getProfile(turnpike.v1.GetProfileRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getGetProfileMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * The configured tools that a profile allows.
     * </pre>
     */
    public turnpike.v1.ListToolsResponse listTools(turnpike.v1.ListToolsRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getListToolsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Registers or replaces profiles and schemas: all of them or none. Every fault is reported, by its path.
     * The key must cover each profile, its compactors, and each profile that uses a schema that is changed.
     * </pre>
     */
    public turnpike.v1.PutProfilesResponse putProfiles(turnpike.v1.PutProfilesRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getPutProfilesMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Removes a registered profile, unless another compacts with it.
     * </pre>
     */
    public turnpike.v1.DeleteProfileResponse deleteProfile(turnpike.v1.DeleteProfileRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getDeleteProfileMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * One schema. Needs `admin`.
     * </pre>
     */
    public turnpike.v1.GetSchemaResponse getSchema(turnpike.v1.GetSchemaRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getGetSchemaMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * The schemas. Needs `admin`.
     * </pre>
     */
    public turnpike.v1.ListSchemasResponse listSchemas(turnpike.v1.ListSchemasRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getListSchemasMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Removes a registered schema, unless a profile uses it.
     * </pre>
     */
    public turnpike.v1.DeleteSchemaResponse deleteSchema(turnpike.v1.DeleteSchemaRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getDeleteSchemaMethod(), getCallOptions(), request);
    }
  }

  /**
   * A stub to allow clients to do limited synchronous rpc calls to service ProfileService.
   * <pre>
   * Reads profiles with the `run` scope, and changes them with `admin`. What is put lives in the store and serves on
   * every replica. The config file is the durable place, and nothing from it can be replaced or deleted here.
   * </pre>
   */
  public static final class ProfileServiceBlockingStub
      extends io.grpc.stub.AbstractBlockingStub<ProfileServiceBlockingStub> {
    private ProfileServiceBlockingStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected ProfileServiceBlockingStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new ProfileServiceBlockingStub(channel, callOptions);
    }

    /**
     * <pre>
     * The profiles that the caller may run.
     * </pre>
     */
    public turnpike.v1.ListProfilesResponse listProfiles(turnpike.v1.ListProfilesRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getListProfilesMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * One profile.
     * </pre>
     */
    public turnpike.v1.GetProfileResponse getProfile(turnpike.v1.GetProfileRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getGetProfileMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * The configured tools that a profile allows.
     * </pre>
     */
    public turnpike.v1.ListToolsResponse listTools(turnpike.v1.ListToolsRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getListToolsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Registers or replaces profiles and schemas: all of them or none. Every fault is reported, by its path.
     * The key must cover each profile, its compactors, and each profile that uses a schema that is changed.
     * </pre>
     */
    public turnpike.v1.PutProfilesResponse putProfiles(turnpike.v1.PutProfilesRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getPutProfilesMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Removes a registered profile, unless another compacts with it.
     * </pre>
     */
    public turnpike.v1.DeleteProfileResponse deleteProfile(turnpike.v1.DeleteProfileRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getDeleteProfileMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * One schema. Needs `admin`.
     * </pre>
     */
    public turnpike.v1.GetSchemaResponse getSchema(turnpike.v1.GetSchemaRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getGetSchemaMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * The schemas. Needs `admin`.
     * </pre>
     */
    public turnpike.v1.ListSchemasResponse listSchemas(turnpike.v1.ListSchemasRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getListSchemasMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Removes a registered schema, unless a profile uses it.
     * </pre>
     */
    public turnpike.v1.DeleteSchemaResponse deleteSchema(turnpike.v1.DeleteSchemaRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getDeleteSchemaMethod(), getCallOptions(), request);
    }
  }

  /**
   * A stub to allow clients to do ListenableFuture-style rpc calls to service ProfileService.
   * <pre>
   * Reads profiles with the `run` scope, and changes them with `admin`. What is put lives in the store and serves on
   * every replica. The config file is the durable place, and nothing from it can be replaced or deleted here.
   * </pre>
   */
  public static final class ProfileServiceFutureStub
      extends io.grpc.stub.AbstractFutureStub<ProfileServiceFutureStub> {
    private ProfileServiceFutureStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected ProfileServiceFutureStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new ProfileServiceFutureStub(channel, callOptions);
    }

    /**
     * <pre>
     * The profiles that the caller may run.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.ListProfilesResponse> listProfiles(
        turnpike.v1.ListProfilesRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getListProfilesMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * One profile.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.GetProfileResponse> getProfile(
        turnpike.v1.GetProfileRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getGetProfileMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * The configured tools that a profile allows.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.ListToolsResponse> listTools(
        turnpike.v1.ListToolsRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getListToolsMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Registers or replaces profiles and schemas: all of them or none. Every fault is reported, by its path.
     * The key must cover each profile, its compactors, and each profile that uses a schema that is changed.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.PutProfilesResponse> putProfiles(
        turnpike.v1.PutProfilesRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getPutProfilesMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Removes a registered profile, unless another compacts with it.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.DeleteProfileResponse> deleteProfile(
        turnpike.v1.DeleteProfileRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getDeleteProfileMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * One schema. Needs `admin`.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.GetSchemaResponse> getSchema(
        turnpike.v1.GetSchemaRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getGetSchemaMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * The schemas. Needs `admin`.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.ListSchemasResponse> listSchemas(
        turnpike.v1.ListSchemasRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getListSchemasMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Removes a registered schema, unless a profile uses it.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<turnpike.v1.DeleteSchemaResponse> deleteSchema(
        turnpike.v1.DeleteSchemaRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getDeleteSchemaMethod(), getCallOptions()), request);
    }
  }

  private static final int METHODID_LIST_PROFILES = 0;
  private static final int METHODID_GET_PROFILE = 1;
  private static final int METHODID_LIST_TOOLS = 2;
  private static final int METHODID_PUT_PROFILES = 3;
  private static final int METHODID_DELETE_PROFILE = 4;
  private static final int METHODID_GET_SCHEMA = 5;
  private static final int METHODID_LIST_SCHEMAS = 6;
  private static final int METHODID_DELETE_SCHEMA = 7;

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
        case METHODID_LIST_PROFILES:
          serviceImpl.listProfiles((turnpike.v1.ListProfilesRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.ListProfilesResponse>) responseObserver);
          break;
        case METHODID_GET_PROFILE:
          serviceImpl.getProfile((turnpike.v1.GetProfileRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.GetProfileResponse>) responseObserver);
          break;
        case METHODID_LIST_TOOLS:
          serviceImpl.listTools((turnpike.v1.ListToolsRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.ListToolsResponse>) responseObserver);
          break;
        case METHODID_PUT_PROFILES:
          serviceImpl.putProfiles((turnpike.v1.PutProfilesRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.PutProfilesResponse>) responseObserver);
          break;
        case METHODID_DELETE_PROFILE:
          serviceImpl.deleteProfile((turnpike.v1.DeleteProfileRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.DeleteProfileResponse>) responseObserver);
          break;
        case METHODID_GET_SCHEMA:
          serviceImpl.getSchema((turnpike.v1.GetSchemaRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.GetSchemaResponse>) responseObserver);
          break;
        case METHODID_LIST_SCHEMAS:
          serviceImpl.listSchemas((turnpike.v1.ListSchemasRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.ListSchemasResponse>) responseObserver);
          break;
        case METHODID_DELETE_SCHEMA:
          serviceImpl.deleteSchema((turnpike.v1.DeleteSchemaRequest) request,
              (io.grpc.stub.StreamObserver<turnpike.v1.DeleteSchemaResponse>) responseObserver);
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
          getListProfilesMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.ListProfilesRequest,
              turnpike.v1.ListProfilesResponse>(
                service, METHODID_LIST_PROFILES)))
        .addMethod(
          getGetProfileMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.GetProfileRequest,
              turnpike.v1.GetProfileResponse>(
                service, METHODID_GET_PROFILE)))
        .addMethod(
          getListToolsMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.ListToolsRequest,
              turnpike.v1.ListToolsResponse>(
                service, METHODID_LIST_TOOLS)))
        .addMethod(
          getPutProfilesMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.PutProfilesRequest,
              turnpike.v1.PutProfilesResponse>(
                service, METHODID_PUT_PROFILES)))
        .addMethod(
          getDeleteProfileMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.DeleteProfileRequest,
              turnpike.v1.DeleteProfileResponse>(
                service, METHODID_DELETE_PROFILE)))
        .addMethod(
          getGetSchemaMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.GetSchemaRequest,
              turnpike.v1.GetSchemaResponse>(
                service, METHODID_GET_SCHEMA)))
        .addMethod(
          getListSchemasMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.ListSchemasRequest,
              turnpike.v1.ListSchemasResponse>(
                service, METHODID_LIST_SCHEMAS)))
        .addMethod(
          getDeleteSchemaMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              turnpike.v1.DeleteSchemaRequest,
              turnpike.v1.DeleteSchemaResponse>(
                service, METHODID_DELETE_SCHEMA)))
        .build();
  }

  private static abstract class ProfileServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoFileDescriptorSupplier, io.grpc.protobuf.ProtoServiceDescriptorSupplier {
    ProfileServiceBaseDescriptorSupplier() {}

    @java.lang.Override
    public com.google.protobuf.Descriptors.FileDescriptor getFileDescriptor() {
      return turnpike.v1.ProfileServiceProto.getDescriptor();
    }

    @java.lang.Override
    public com.google.protobuf.Descriptors.ServiceDescriptor getServiceDescriptor() {
      return getFileDescriptor().findServiceByName("ProfileService");
    }
  }

  private static final class ProfileServiceFileDescriptorSupplier
      extends ProfileServiceBaseDescriptorSupplier {
    ProfileServiceFileDescriptorSupplier() {}
  }

  private static final class ProfileServiceMethodDescriptorSupplier
      extends ProfileServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoMethodDescriptorSupplier {
    private final java.lang.String methodName;

    ProfileServiceMethodDescriptorSupplier(java.lang.String methodName) {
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
      synchronized (ProfileServiceGrpc.class) {
        result = serviceDescriptor;
        if (result == null) {
          serviceDescriptor = result = io.grpc.ServiceDescriptor.newBuilder(SERVICE_NAME)
              .setSchemaDescriptor(new ProfileServiceFileDescriptorSupplier())
              .addMethod(getListProfilesMethod())
              .addMethod(getGetProfileMethod())
              .addMethod(getListToolsMethod())
              .addMethod(getPutProfilesMethod())
              .addMethod(getDeleteProfileMethod())
              .addMethod(getGetSchemaMethod())
              .addMethod(getListSchemasMethod())
              .addMethod(getDeleteSchemaMethod())
              .build();
        }
      }
    }
    return result;
  }
}
