# Behind Traefik, with a certificate from cert-manager.
# Traefik checks the pod's certificate, so make this in the release's namespace, here mcp:
#   apiVersion: traefik.io/v1alpha1
#   kind: ServersTransport
#   metadata: {name: f5xc-waap-mcp, namespace: mcp}
#   spec: {serverName: mcp.example.com, rootCAs: [{configMap: corporate-ca}]}
tls:
  certManager:
    issuerRef: {kind: ClusterIssuer, name: corporate}
ingress:
  enabled: true
  className: traefik
  annotations:
    traefik.ingress.kubernetes.io/router.entrypoints: websecure
service:
  annotations:
    traefik.ingress.kubernetes.io/service.serversscheme: https
    traefik.ingress.kubernetes.io/service.serverstransport: mcp-f5xc-waap-mcp@kubernetescrd
    # Through the Service, whose affinity keeps an older client's session in one pod.
    traefik.ingress.kubernetes.io/service.nativelb: "true"
networkPolicy:
  clients:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: traefik}
