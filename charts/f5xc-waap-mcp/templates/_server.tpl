{{/* Every setting that the chart decides. An empty one is left out of the pod. */}}
{{- define "mcp.settings" -}}
F5XC_TENANT: {{ .Values.tenant | quote }}
F5XC_ALLOWED_NAMESPACES: {{ join "," .Values.allowedNamespaces | quote }}
F5XC_API_URL: {{ .Values.apiURL | quote }}
F5XC_MCP_TOPICS: {{ join "," .Values.topics | quote }}
F5XC_MCP_MODE: {{ ternary "write" "read" .Values.writes.enabled }}
F5XC_MCP_ENABLE_WRITES: {{ .Values.writes.enabled | quote }}
F5XC_MCP_PLAN_TTL_S: {{ .Values.writes.planTTLSeconds | int | quote }}
F5XC_MCP_WRITE_KILL_SWITCH: /etc/f5xc-waap-mcp/kill-switch/engaged
F5XC_MCP_GUARANTEES: {{ if .Values.guarantees.configMapName }}/etc/f5xc-waap-mcp/guarantees/guarantees.yaml{{ end }}
F5XC_MCP_PUBLIC_URL: {{ .Values.approval.publicURL | quote }}
F5XC_MCP_SECOND_APPROVAL: {{ .Values.approval.second | default "off" | quote }}
F5XC_MCP_APPROVERS: {{ join "," .Values.approval.approvers | quote }}
F5XC_MCP_TRANSPORT: streamable-http
F5XC_MCP_BIND_HOST: 127.0.0.1
F5XC_MCP_BIND_PORT: "8765"
F5XC_MCP_ALLOW_NON_LOOPBACK_BIND: "false"
F5XC_MCP_ALLOWED_HOSTS: {{ include "mcp.hosts" . | fromJsonArray | join "," | quote }}
F5XC_MCP_ALLOWED_ORIGINS: {{ join "," .Values.allowedOrigins | quote }}
F5XC_MCP_CLIENT_ADDRESS_HEADER: X-F5XC-Client-Address
F5XC_MCP_HTTPS_PROXY: {{ .Values.httpsProxy | replace "://" (ternary "://" "://$(PROXY_LOGIN)@" (empty .Values.httpsProxyLoginSecret.name)) | quote }}
F5XC_MCP_CA_BUNDLE: {{ if .Values.caBundle.configMapName }}/etc/f5xc-waap-mcp/ca/ca.crt{{ end }}
F5XC_MCP_VALKEY_URL: {{ .Values.valkey.url | quote }}
F5XC_MCP_STATE_DIR: /data
F5XC_MCP_ROLLBACK_DIR: /data/rollback
F5XC_MCP_AUDIT_LOG: /data/audit/audit.log
F5XC_MCP_AUDIT_ECHO: {{ not (or .Values.splunk.collector.enabled .Values.splunk.forwarder.enabled) | quote }}
F5XC_MCP_OTLP_ENDPOINT: {{ .Values.otlp.endpoint | quote }}
{{- end }}

{{- define "mcp.secretSettings" -}}
F5XC_MCP_VALKEY_PASSWORD: {{ toJson .Values.valkey.passwordSecret }}
F5XC_MCP_NOTIFY_URL: {{ toJson .Values.approval.notifyURLSecret }}
F5XC_MCP_OTLP_HEADERS: {{ toJson .Values.otlp.headersSecret }}
{{- end }}

{{/* 90% of the memory limit, in bytes. The rest is for what Go does not count, such as the program itself. */}}
{{- define "mcp.goMemoryLimit" -}}
{{- $limit := include "mcp.text" ((.Values.resources).limits).memory | trim -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $unit := regexFind "[A-Za-z]*$" $limit -}}
{{- with mulf (trimSuffix $unit $limit) (get $units $unit) 0.9 | int64 }}{{ . }}{{ end -}}
{{- end }}

{{- define "mcp.server" -}}
name: server
{{- with .Values.image }}
image: {{ printf "%s:%s@%s" .repository (.tag | default $.Chart.AppVersion) .digest | trimSuffix "@" | list $ | include "mcp.image" }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
env:
  {{- if .Values.httpsProxyLoginSecret.name }}
  # First, because the kubelet fills in only the variables above the one that names them.
  - {name: PROXY_LOGIN, valueFrom: {secretKeyRef: {{ toJson .Values.httpsProxyLoginSecret }}}}
  {{- end }}
  {{- range $name, $value := merge (include "mcp.settings" . | fromYaml) .Values.settings }}
  {{- with include "mcp.text" $value }}
  - {name: {{ $name }}, value: {{ quote . }}}
  {{- end }}
  {{- end }}
  {{- range $name, $secret := include "mcp.secretSettings" . | fromYaml }}
  {{- if $secret.name }}
  - {name: {{ $name }}, valueFrom: {secretKeyRef: {{ toJson $secret }}}}
  {{- end }}
  {{- end }}
  {{- $memory := include "mcp.goMemoryLimit" . }}
  {{- range .Values.extraEnv }}
  - {{ toJson . }}
  {{- if eq .name "GOMEMLIMIT" }}{{ $memory = "" }}{{ end }}
  {{- end }}
  {{- with $memory }}
  - {name: GOMEMLIMIT, value: {{ quote . }}}
  {{- end }}
# The server listens on loopback only, so the kubelet asks through Envoy.
startupProbe:
  httpGet: {path: /healthz, port: 9090}
  periodSeconds: 1
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /healthz, port: 9090}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: 9090}
  periodSeconds: 5
  timeoutSeconds: 3
lifecycle:
  # Keeps serving until the pod has left the Service's endpoints.
  preStop: {sleep: {seconds: 5}}
resources: {{ toJson .Values.resources }}
{{ include "mcp.containerSecurity" dict }}
volumeMounts:
  - {name: data, mountPath: /data}
  - {name: kill-switch, mountPath: /etc/f5xc-waap-mcp/kill-switch, readOnly: true}
  {{- if .Values.guarantees.configMapName }}
  - {name: guarantees, mountPath: /etc/f5xc-waap-mcp/guarantees, readOnly: true}
  {{- end }}
  {{- if .Values.caBundle.configMapName }}
  - {name: ca, mountPath: /etc/f5xc-waap-mcp/ca, readOnly: true}
  {{- end }}
  {{- range .Values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
