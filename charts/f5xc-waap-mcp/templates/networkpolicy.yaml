{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "mcp.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "mcp.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8443}]
      {{- with .Values.networkPolicy.clients }}
      from:
        {{- toYaml . | nindent 8 }}
        - podSelector:
            matchLabels:
              {{- include "mcp.testLabel" $ | nindent 14 }}
      {{- end }}
    - ports: [{port: 9090}{{ if .Values.splunk.collector.enabled }}, {port: 8888}{{ end }}]
      {{- with .Values.networkPolicy.scrapers }}
      from: {{ toJson . }}
      {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports:
        {{- range include "mcp.egressPorts" . | fromJsonArray }}
        - port: {{ . }}
        {{- end }}
    {{- with .Values.networkPolicy.extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
