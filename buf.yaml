version: v2
modules:
  - path: proto
lint:
  use: [STANDARD, COMMENTS]
  # The streaming RPCs share one event type, so that one reader serves them all.
  ignore_only:
    RPC_REQUEST_RESPONSE_UNIQUE: [proto/turnpike/v1/turn_service.proto]
    RPC_REQUEST_STANDARD_NAME: [proto/turnpike/v1/turn_service.proto]
    RPC_RESPONSE_STANDARD_NAME: [proto/turnpike/v1/turn_service.proto]
breaking:
  use: [FILE]
