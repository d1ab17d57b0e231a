# Behind a Gateway (Gateway API 1.4 or later), which checks the pod's certificate against a private authority.
httpRoute:
  enabled: true
  parentRefs:
    - {namespace: gateways, name: internal, sectionName: https}
  caConfigMapName: corporate-ca
networkPolicy:
  # The namespace of the gateway's proxy pods, which may not be that of the Gateway object.
  clients:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: gateways}
