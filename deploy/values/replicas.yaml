# Confirmed writes on three replicas that share plans, locks and quotas.
#   kubectl create secret generic valkey --from-file=password
writes:
  enabled: true
replicas: 3
valkey:
  url: valkeys://valkey.example.com:6380
  passwordSecret: {name: valkey}
topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {app.kubernetes.io/name: f5xc-waap-mcp}
