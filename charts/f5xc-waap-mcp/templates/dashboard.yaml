{{- if .Values.grafanaDashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mcp.metadataWith" (list . "-dashboard" .Values.grafanaDashboard.labels) | nindent 2 }}
data:
  f5xc-waap-mcp.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
