apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mcp.metadata" . | nindent 2 }}
data:
  envoy.yaml: |
    {{- tpl (.Files.Get "files/envoy.yaml") . | nindent 4 }}
  sds.yaml: |
    {{- .Files.Get "files/sds.yaml" | nindent 4 }}
  {{- if .Values.splunk.collector.enabled }}
  collector.yaml: |
    {{- tpl (.Files.Get "files/collector.yaml") . | nindent 4 }}
  {{- end }}
  {{- if .Values.splunk.forwarder.enabled }}
  default.yml: |
    {{- tpl (.Files.Get "files/forwarder.yaml") . | nindent 4 }}
  {{- end }}
