{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "mcp.metadataWith" (list . "" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "mcp.selector" . | nindent 6 }}
  endpoints:
    - {port: operations, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
    {{- if .Values.splunk.collector.enabled }}
    - {port: collector, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
    {{- end }}
{{- end }}
