apiVersion: v1
kind: Service
metadata:
  {{- include "mcp.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  {{- if ne .Values.service.type "ClusterIP" }}
  # Keeps the client's address, which rate limits and affinity depend on.
  externalTrafficPolicy: Local
  {{- end }}
  {{- with .Values.service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  # A session of a protocol before 2026-07-28 lives in one pod.
  sessionAffinity: ClientIP
  selector:
    {{- include "mcp.selector" . | nindent 4 }}
  ports:
    - {name: https, appProtocol: https, port: {{ .Values.service.port }}, targetPort: 8443}
---
# Probes and metrics stay off the Service that callers, and perhaps a load balancer, use.
apiVersion: v1
kind: Service
metadata:
  {{- include "mcp.metadataWith" (list . "-pods" dict) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "mcp.selector" . | nindent 4 }}
  ports:
    - {name: operations, port: 9090}
    {{- if .Values.splunk.collector.enabled }}
    - {name: collector, port: 8888}
    {{- end }}
