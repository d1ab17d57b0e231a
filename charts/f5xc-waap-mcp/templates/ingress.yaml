{{- if .Values.ingress.enabled }}
{{- $nginx := dict
  "nginx.ingress.kubernetes.io/backend-protocol" "HTTPS"
  "nginx.ingress.kubernetes.io/proxy-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-read-timeout" (include "mcp.idleSeconds" .)
  "nginx.ingress.kubernetes.io/upstream-hash-by" "$http_x_f5xc_api_token$http_authorization"
}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "mcp.metadata" . | nindent 2 }}
  annotations:
    {{- mergeOverwrite $nginx .Values.ingress.annotations | toYaml | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: {{ include "mcp.hosts" . }}
      secretName: {{ .Values.tls.secretName | quote }}
  rules:
    {{- range include "mcp.hosts" . | fromJsonArray }}
    - host: {{ quote . }}
      http:
        paths:
          {{- range include "mcp.routes" $ | fromJsonArray }}
          {{- if eq .path "/" }}{{ continue }}{{ end }}
          - path: {{ .path }}
            pathType: {{ ternary "Prefix" "Exact" .below }}
            backend: {service: {name: {{ include "mcp.name" $ }}, port: {name: https}}}
          {{- end }}
    {{- end }}
{{- end }}
