{{- $limit := .Values.envoy.rateLimit -}}
{{- $everywhere := ternary `address: "::", ipv4_compat: true` "address: 0.0.0.0" .Values.envoy.ipv6 -}}
{{- $hops := .Values.envoy.trustedHops -}}
{{- if kindIs "invalid" $hops }}{{ $hops = ternary 1 0 (or .Values.ingress.enabled .Values.httpRoute.enabled) }}{{ end -}}
node: {id: sidecar, cluster: f5xc-waap-mcp}

# The admin interface can raise the log level until tokens show, so it stays on loopback.
admin:
  address: {socket_address: {address: 127.0.0.1, port_value: 9901}}

overload_manager:
  resource_monitors:
    - name: envoy.resource_monitors.global_downstream_max_connections
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig
        max_active_downstream_connections: 4096

static_resources:
  listeners:
    - name: https
      address: {socket_address: { {{- $everywhere }}, port_value: 8443}}
      per_connection_buffer_limit_bytes: 32768
      filter_chains:
        - transport_socket_connect_timeout: 10s
          transport_socket:
            name: envoy.transport_sockets.tls
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
              common_tls_context:
                tls_params: {tls_minimum_protocol_version: TLSv1_2}
                alpn_protocols: [h2, http/1.1]
                # Only a certificate that arrives through SDS is reloaded.
                tls_certificate_sds_secret_configs:
                  - name: certificate
                    sds_config: {path_config_source: {path: /etc/envoy/sds.yaml}}
          filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: https
                # Otherwise a client's own X-Forwarded-For would pick its rate limit bucket.
                use_remote_address: true
                xff_num_trusted_hops: {{ int $hops }}
                normalize_path: true
                request_headers_timeout: 10s
                request_timeout: 30s
                stream_idle_timeout: {{ include "mcp.idleSeconds" . }}s
                http2_protocol_options: {max_concurrent_streams: 100}
                access_log:
                  - name: envoy.access_loggers.stdout
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                      # No header, path or query: a token could be in any of them.
                      log_format:
                        json_format:
                          ts: "%START_TIME%"
                          client: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                          method: "%REQ(:METHOD)%"
                          route: "%ROUTE_NAME%"
                          status: "%RESPONSE_CODE%"
                          flags: "%RESPONSE_FLAGS%"
                          duration_ms: "%DURATION%"
                route_config:
                  virtual_hosts:
                    # The server checks the Host header, and audits a refusal.
                    - name: mcp
                      domains: ["*"]
                      routes:
                        {{- range $route := include "mcp.routes" . | fromJsonArray }}
                        - name: {{ $route.name }}
                          match: { {{- ternary "path_separated_prefix" "path" $route.below }}: {{ $route.path }}}
                          route:
                            cluster: server
                            timeout: 0s
                            rate_limits: [{actions: [{remote_address: {}}]}]
                          # The server believes this header, so a client's own is replaced.
                          request_headers_to_add:
                            - header: {key: X-F5XC-Client-Address, value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"}
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          # Set on the route: requests for other paths have no address bucket, and would drain the shared one.
                          typed_per_filter_config:
                            envoy.filters.http.local_ratelimit:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit
                              stat_prefix: {{ $route.name }}
                              filter_enabled: {default_value: {numerator: 100}}
                              filter_enforced: {default_value: {numerator: 100}}
                              token_bucket: {max_tokens: {{ int $limit.total.burst }}, tokens_per_fill: {{ int $limit.total.perSecond }}, fill_interval: 1s}
                              # An entry without a value makes one bucket for each address.
                              descriptors:
                                - entries: [{key: remote_address}]
                                  token_bucket: {max_tokens: {{ int $limit.client.burst }}, tokens_per_fill: {{ int $limit.client.perSecond }}, fill_interval: 1s}
                              max_dynamic_descriptors: 10000
                        {{- end }}
                http_filters:
                  - name: envoy.filters.http.local_ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit
                      stat_prefix: mcp
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

    - name: operations
      address: {socket_address: { {{- $everywhere }}, port_value: 9090}}
      # A flood of callers must not fail the probes.
      ignore_global_conn_limit: true
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: operations
                request_headers_timeout: 10s
                route_config:
                  virtual_hosts:
                    - name: operations
                      domains: ["*"]
                      routes:
                        - {match: {path: /healthz}, route: {cluster: server}}
                        - {match: {path: /readyz}, route: {cluster: server}}
                        - {match: {path: /metrics}, route: {cluster: server}}
                http_filters:
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: server
      connect_timeout: 2s
      # Each open stream of an older client holds a connection. The default allows 1,024.
      circuit_breakers: {thresholds: [{max_connections: 8192, max_requests: 8192}]}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http_protocol_options: {}}
          # Envoy closes an idle connection first, so no request meets one that the server is closing.
          common_http_protocol_options: {idle_timeout: 30s}
      load_assignment:
        cluster_name: server
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8765}}}
