# Paths are relative to the root of the repository, where scripts/generate runs buf.
version: v2
inputs:
  # From here the file registers as rangekvv1/kv.proto. A bare kv.proto would
  # clash with any other of that name in a user's program.
  - directory: rpc
plugins:
  - local: [go, tool, -modfile=scripts/tools/protoc-gen/go.mod, protoc-gen-go]
    out: rpc
    opt: paths=source_relative
  - local: [go, tool, -modfile=scripts/tools/protoc-gen/go.mod, protoc-gen-go-grpc]
    out: rpc
    opt: paths=source_relative
