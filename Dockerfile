ARG BUILD_IMAGE=golang:1.26.8@sha256:6c2a5538f964f1c82f97ad14988bf05de100d922d159d0e398b54c7b0ca0c6c9
ARG RUNTIME_IMAGE=gcr.io/distroless/static-debian13:nonroot@sha256:f7f8f729987ad0fdf6b05eeeae94b26e6a0f613bdf46feea7fc40f7bd72953e6

# BuildKit cross-compiles on the builder's own platform. The classic builder
# sets no platform arguments and builds for the machine it runs on.
FROM --platform=${BUILDPLATFORM:-linux} ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOARCH=${TARGETARCH} go build -trimpath \
    -ldflags "-s -w -X github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/cli.version=${VERSION}" \
    -o /out/f5xc-waap-mcp ./cmd/f5xc-waap-mcp
RUN CGO_ENABLED=0 go run -trimpath ./internal/dev/licences >/out/THIRD_PARTY_LICENSES
WORKDIR /out/data

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title="f5xc-waap-mcp" \
      org.opencontainers.image.description="MCP server for F5 Distributed Cloud WAAP" \
      org.opencontainers.image.licenses="MIT" \
      io.modelcontextprotocol.server.name="io.github.f5xc-waap-mcp/f5xc-waap-mcp"
COPY LICENSE /usr/share/doc/f5xc-waap-mcp/LICENSE
COPY --from=build /out/THIRD_PARTY_LICENSES /usr/share/doc/f5xc-waap-mcp/THIRD_PARTY_LICENSES
COPY --from=build /out/f5xc-waap-mcp /f5xc-waap-mcp
# A named volume mounted here inherits the owner, so the server can write to it.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV F5XC_MCP_TRANSPORT=streamable-http F5XC_MCP_STATE_DIR=/data
VOLUME /data
EXPOSE 8765
ENTRYPOINT ["/f5xc-waap-mcp"]
