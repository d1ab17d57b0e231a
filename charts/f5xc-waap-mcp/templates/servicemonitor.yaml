{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "mcp.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "mcp.selector" . | nindent 6 }}
  endpoints:
    - {port: operations, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
