# Behind ingress-nginx, with a certificate from cert-manager, scraped by the Prometheus operator.
tls:
  certManager:
    issuerRef: {kind: ClusterIssuer, name: corporate}
ingress:
  enabled: true
  className: nginx
serviceMonitor:
  enabled: true
networkPolicy:
  clients:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: ingress-nginx}
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
