{{/* Short enough for the suffixes of other names and of a StatefulSet's revision label. */}}
{{- define "mcp.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "mcp.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (ternary (include "mcp.name" .) "default" .Values.serviceAccount.create) | quote -}}
{{- end }}

{{/* Takes the context and an image. As in Docker, the first segment is a registry if it looks like a host. */}}
{{- define "mcp.image" -}}
{{- $image := last . -}}
{{- with (first .).Values.global.imageRegistry -}}
  {{- $image = printf "%s/%s" (trimSuffix "/" .) (regexReplaceAll "^([^/]*[.:][^/]*|localhost)/" $image "") -}}
{{- end -}}
{{- quote $image -}}
{{- end }}

{{- define "mcp.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mcp.labels" -}}
{{ include "mcp.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "mcp.metadata" -}}
{{- include "mcp.metadataWith" (list . "" dict) -}}
{{- end }}

{{/* Takes the context, a suffix for the name, and more labels. The chart's own labels win, since selectors use them. */}}
{{- define "mcp.metadataWith" -}}
{{- $context := first . -}}
name: {{ include "mcp.name" $context }}{{ index . 1 }}
namespace: {{ $context.Release.Namespace | quote }}
labels:
  {{- merge (include "mcp.labels" $context | fromYaml) (last .) $context.Values.commonLabels | toYaml | nindent 2 }}
{{- end }}

{{/* The test pod's label. It lacks the selector's, or the Service would send it traffic. */}}
{{- define "mcp.testLabel" -}}
app.kubernetes.io/name: {{ include "mcp.name" . }}-test
{{- end }}

{{- define "mcp.hosts" -}}
{{- prepend .Values.extraHosts .Values.host | compact | uniq | toJson -}}
{{- end }}

{{/* The audit file is 0600, so a shipper can read it only as the server's user, and the forwarder's is fixed. */}}
{{- define "mcp.user" -}}
{{- .Values.runAsUser | default (ternary 41812 65532 .Values.splunk.forwarder.enabled) | int -}}
{{- end }}

{{/* A setting as the server gets it. toJson keeps a large number out of exponent notation. */}}
{{- define "mcp.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end -}}
{{- end }}

{{/* The longest that the server lets an apply take. */}}
{{- define "mcp.applySeconds" -}}
{{- get .Values.settings "F5XC_MCP_TIMEOUT_S" | include "mcp.text" | trim | atoi | default 20 | mul 4 | add 10 -}}
{{- end }}

{{/* A stream is silent for as long as a person reads a plan, and then while it is applied. */}}
{{- define "mcp.idleSeconds" -}}
{{- add .Values.writes.planTTLSeconds (include "mcp.applySeconds" .) 60 -}}
{{- end }}

{{- define "mcp.podSecurity" -}}
automountServiceAccountToken: false
# Service links would add F5XC_* variables of their own.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ include "mcp.user" . }}
  runAsGroup: {{ include "mcp.user" . }}
  fsGroup: {{ include "mcp.user" . }}
  # Otherwise every mount would widen the audit files from 0600 to 0660.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "mcp.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  readOnlyRootFilesystem: {{ not .writableRoot }}
{{- end }}

{{/* The TCP ports of everything that the values tell the pod to call. */}}
{{- define "mcp.egressPorts" -}}
{{- $urls := list .Values.apiURL .Values.httpsProxy .Values.valkey.url .Values.otlp.endpoint .Values.splunk.collector.endpoint -}}
{{- range .Values.splunk.forwarder.indexers }}{{ $urls = append $urls (print "splunk://" .) }}{{ end -}}
{{- $usual := dict "http" 80 "https" 443 "redis" 6379 "rediss" 6379 "valkey" 6379 "valkeys" 6379 -}}
{{- $ports := list 443 -}}
{{- range $urls -}}
  {{- if not (trim .) }}{{ continue }}{{ end -}}
  {{- $url := urlParse (trim .) -}}
  {{- $ports = append $ports (regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default (get $usual $url.scheme) | int) -}}
{{- end -}}
{{- if .Values.splunk.forwarder.outputsAppSecret.name }}{{ $ports = append $ports 9997 }}{{ end -}}
{{- uniq $ports | toJson -}}
{{- end }}
