{{- if .Values.httpRoute.enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "mcp.metadata" . | nindent 2 }}
spec:
  parentRefs: {{ toJson .Values.httpRoute.parentRefs }}
  hostnames: {{ include "mcp.hosts" . }}
  rules:
    - matches:
        {{- range include "mcp.routes" . | fromJsonArray }}
        {{- if eq .path "/" }}{{ continue }}{{ end }}
        - path: {type: {{ ternary "PathPrefix" "Exact" .below }}, value: {{ .path }}}
        {{- end }}
      # No limit: a response stays open while a person confirms.
      timeouts: {request: 0s}
      backendRefs: [{name: {{ include "mcp.name" . }}, port: {{ .Values.service.port }}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata:
  {{- include "mcp.metadata" . | nindent 2 }}
spec:
  targetRefs: [{group: "", kind: Service, name: {{ include "mcp.name" . }}}]
  validation:
    hostname: {{ .Values.host | quote }}
    {{- with .Values.httpRoute.caConfigMapName }}
    caCertificateRefs: [{group: "", kind: ConfigMap, name: {{ quote . }}}]
    {{- else }}
    wellKnownCACertificates: System
    {{- end }}
{{- end }}
