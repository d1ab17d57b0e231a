# Metrics, alerts and a dashboard, for kube-prometheus-stack installed as the release "monitoring".
serviceMonitor:
  enabled: true
  labels: {release: monitoring}
prometheusRule:
  enabled: true
  labels: {release: monitoring}
grafanaDashboard:
  enabled: true
networkPolicy:
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
