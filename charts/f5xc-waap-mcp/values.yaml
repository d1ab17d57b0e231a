# Required, with tls.secretName below.

# The XC tenant's short name: acme, for acme.console.ves.volterra.io.
tenant: ""
# The XC namespaces that the server may show and change.
allowedNamespaces: []
# The DNS name that clients connect to.
host: ""

tls:
  # A kubernetes.io/tls Secret for `host`. Envoy reloads it when it changes.
  secretName: ""
  certManager:
    # Has cert-manager fill that Secret. Example: {kind: ClusterIssuer, name: corporate}
    issuerRef: {}

# The server

# Other names that clients use. Any other Host header is refused.
extraHosts: []
# Origins of browser-based clients.
allowedOrigins: []
# Example: [all, -dns]
topics: [all]

writes:
  enabled: false
  # How long a plan waits for its confirmation. The proxy's timeouts follow it.
  planTTLSeconds: 300

# The page at which people approve writes with a passkey: see docs/APPROVAL.md.
approval:
  # How browsers reach `host`, such as https://mcp.example.com. It may have a path, which the page and
  # /mcp are then served below. Without it there is no page.
  publicURL: ""
  # Which plans a second person must approve: off, high or all.
  second: "off"
  # The XC e-mail addresses of those who may.
  approvers: []
  # A Secret with the URL of a Slack or Mattermost webhook, which is told when a plan waits for them and when it ends.
  # If its port is not 443, allow that in networkPolicy.extraEgress.
  notifyURLSecret: {name: "", key: url}

# Your guarantees file, in a ConfigMap of your own. An edit needs no restart. While it is missing, plans are refused.
guarantees:
  configMapName: ""
  key: guarantees.yaml

# Another base URL for the XC API, such as a staging environment's.
apiURL: ""
# A forward proxy for requests to XC. No URL here may hold a password.
httpsProxy: ""
# The proxy's user:password, with no newline at the end.
httpsProxyLoginSecret: {name: "", key: login}
# Extra certificate authorities, trusted for XC and Valkey.
caBundle:
  configMapName: ""
  key: ca.crt

# Any F5XC_MCP_* setting that has no value of its own here. Example: {F5XC_MCP_LOG_LEVEL: debug}
settings: {}

# More than one, with writes enabled, needs Valkey.
replicas: 1
valkey:
  # One primary: neither cluster mode nor Sentinel. Example: valkeys://valkey.example.com:6379
  url: ""
  # Writes need it: whoever can write to Valkey can alter what a revert restores.
  passwordSecret: {name: "", key: password}

otlp:
  # Where traces go, over OTLP/HTTP.
  endpoint: ""
  headersSecret: {name: "", key: headers}

# A released chart names the released image. In a checkout, name the one you built.
image:
  repository: f5xc-waap-mcp
  # The chart's appVersion when empty.
  tag: ""
  # Wins over the tag, and a released chart sets it: empty it to choose an image by tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
global:
  # Replaces the registry of every image. Example: mirror.example.com/cache
  imageRegistry: ""

# GOMEMLIMIT is 90% of the memory limit, unless extraEnv sets it.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}

# One volume for each pod, with its audit log and revert records. Writes need it.
persistence:
  enabled: true
  # Fixed at the first install. To grow a volume, patch its claim.
  size: 5Gi
  storageClassName: ""
  # A claim of your own, for one replica. Choose it before the first install.
  existingClaim: ""

# The proxy

envoy:
  # Version 1.34 or later.
  image: docker.io/envoyproxy/envoy:distroless-v1.39.1
  # debug and trace are refused: they print request headers, and so tokens.
  logLevel: warning
  # How many proxies in front of the pod append to X-Forwarded-For.
  # When null: 1 with ingress or httpRoute enabled, otherwise 0. That 1 needs
  # networkPolicy.clients and a ClusterIP Service, so that nobody can go around the proxy.
  trustedHops: null
  # Listen on IPv6 as well as IPv4.
  ipv6: false
  # HTTP requests to one pod.
  rateLimit:
    client: {perSecond: 10, burst: 50}
    total: {perSecond: 500, burst: 1000}
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}

# Audit shipping. With neither sidecar, audit lines are copied to the pod's log.

splunk:
  index: f5xc_waap_mcp

  # The Splunk OpenTelemetry Collector, over the HTTP Event Collector.
  collector:
    enabled: false
    image: quay.io/signalfx/splunk-otel-collector:0.158.0
    # Example: https://splunk.example.com:8088/services/collector
    endpoint: ""
    tokenSecret: {name: "", key: token}
    # Trust caBundle for the endpoint, in place of the public authorities.
    useCABundle: false
    # Raise it by one to send every line on the volumes again, as after Splunk refused the token.
    replay: 0
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 512Mi}

  # The Universal Forwarder. The whole pod then runs as its user, 41812.
  forwarder:
    enabled: false
    image: docker.io/splunk/universalforwarder:10.4.0
    # Accepts Splunk's licence and General Terms on your behalf.
    acceptLicense: false
    # A password for the forwarder's own administrator.
    passwordSecret: {name: "", key: password}
    # Where to send. Either an app that holds outputs.conf and its certificates,
    # such as Splunk Cloud's credentials package...
    outputsAppSecret: {name: "", key: splunkclouduf.spl}
    # ...or a list of host:port, without TLS.
    indexers: []
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}

# The network

service:
  type: ClusterIP
  port: 443
  annotations: {}
  # With type LoadBalancer, the CIDRs that may connect. Anyone when empty.
  loadBalancerSourceRanges: []

ingress:
  enabled: false
  className: ""
  # Added to the chart's own, which only ingress-nginx reads.
  annotations: {}

httpRoute:
  enabled: false
  parentRefs: []
  # A ConfigMap whose ca.crt signed the pod's certificate. The public authorities when empty.
  caConfigMapName: ""

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may call /mcp. Anyone when empty.
  clients: []
  # Peers that may read probes and metrics. Anyone when empty.
  scrapers:
    - namespaceSelector: {}
  # Added to DNS, port 443 and the ports of the addresses given above.
  extraEgress: []

# Monitoring

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
# The rules in files/alerts.yaml, for this release. They need serviceMonitor.
prometheusRule:
  enabled: false
  labels: {}
# files/dashboard.json, in a ConfigMap that Grafana's sidecar finds by these labels.
grafanaDashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# Names

# The name of every object. Choose it before the first install: volumes and the kill switch go by it.
fullnameOverride: ""
# For every object and pod.
commonLabels: {}

# The pod

# The pod gets no token for it.
serviceAccount:
  create: true
  # The name of the other objects when empty, or without create, the namespace's default.
  name: ""
  annotations: {}
# For the server's container. F5XC_* names, and mounts in /data or /etc/f5xc-waap-mcp, are refused.
extraEnv: []
extraVolumeMounts: []
extraVolumes: []

# The user and group of every container. When null: 65532, or 41812 with the forwarder.
# Files on an existing volume keep their owner, so choose it before the first install.
runAsUser: null
podDisruptionBudget:
  enabled: true
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""

test:
  # For `helm test`. It needs sh and curl.
  image: docker.io/curlimages/curl:8.16.0
