version: v2
inputs:
  - { directory: .., paths: [../proto/turnpike/v1] }
managed:
  enabled: true
  override:
    - { file_option: go_package, value: turnpike/turnpikev1 }
    - { file_option: java_package, value: turnpike.v1 }
plugins:
  - { local: protoc-gen-es, out: typescript/src/gen, opt: [target=ts, import_extension=js] }
  - { local: protoc-gen-go, out: go, opt: module=turnpike }
  - { local: protoc-gen-go-grpc, out: go, opt: module=turnpike }
  - { protoc_builtin: java, out: java/src/generated }
  - { local: protoc-gen-grpc-java, out: java/src/generated }
