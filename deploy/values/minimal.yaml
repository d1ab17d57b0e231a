# A read-only server inside the cluster. The other files here are added to this one:
#   helm install f5xc-waap-mcp charts/f5xc-waap-mcp -f minimal.yaml -f replicas.yaml
tenant: acme
allowedNamespaces: [prod, shared]
host: mcp.example.com
tls:
  secretName: mcp-tls
