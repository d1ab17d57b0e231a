{{- if .Values.tls.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "mcp.metadata" . | nindent 2 }}
spec:
  secretName: {{ .Values.tls.secretName | quote }}
  dnsNames: {{ include "mcp.hosts" . }}
  issuerRef: {{ toJson .Values.tls.certManager.issuerRef }}
{{- end }}
