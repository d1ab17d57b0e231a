{{- if .Values.prometheusRule.enabled }}
{{- /* The operator names a ServiceMonitor's job after the Service. */}}
{{- $release := printf "job=\"%s-pods\",namespace=%q" (include "mcp.name" .) .Release.Namespace }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "mcp.metadataWith" (list . "" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "job=\"f5xc-waap-mcp\"" $release | fromYaml | toYaml | nindent 2 }}
{{- end }}
