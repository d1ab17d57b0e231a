{{/* Sidecars start before the server and stop after it, so an apply in flight keeps its connection. */}}

{{- define "mcp.envoy" -}}
name: envoy
image: {{ include "mcp.image" (list . .Values.envoy.image) }}
restartPolicy: Always
args:
  - --config-path
  - /etc/envoy/envoy.yaml
  - --log-level
  - {{ .Values.envoy.logLevel }}
  - --concurrency
  - "2"
  - --disable-hot-restart
ports:
  - {name: https, containerPort: 8443}
  - {name: operations, containerPort: 9090}
startupProbe:
  tcpSocket: {port: 8443}
  periodSeconds: 1
  failureThreshold: 60
livenessProbe:
  tcpSocket: {port: 8443}
  timeoutSeconds: 5
resources: {{ toJson .Values.envoy.resources }}
{{ include "mcp.containerSecurity" dict }}
volumeMounts:
  - {name: config, mountPath: /etc/envoy, readOnly: true}
  - {name: tls, mountPath: /etc/tls, readOnly: true}
{{- end }}

{{/* A shipper sees the audit folder, read-only, and a folder for its own position. It never sees revert records. */}}
{{- define "mcp.auditMount" -}}
{name: data, subPath: audit, mountPath: /var/log/f5xc-waap-mcp, readOnly: true}
{{- end }}

{{- define "mcp.collector" -}}
{{- $collector := .Values.splunk.collector -}}
name: collector
image: {{ include "mcp.image" (list . $collector.image) }}
restartPolicy: Always
args:
  - --config=/etc/collector/collector.yaml
  # Otherwise the position moves past lines that are still only in memory.
  - --feature-gates=stanza.synchronousLogEmitter
env:
  - {name: SPLUNK_HEC_TOKEN, valueFrom: {secretKeyRef: {{ toJson $collector.tokenSecret }}}}
  - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
ports:
  - {name: collector, containerPort: 8888}
resources: {{ toJson $collector.resources }}
{{ include "mcp.containerSecurity" dict }}
volumeMounts:
  - {{ include "mcp.auditMount" . }}
  - {name: data, subPath: collector-{{ int $collector.replay }}, mountPath: /var/lib/collector}
  - {name: config, mountPath: /etc/collector, readOnly: true}
  {{- if $collector.useCABundle }}
  - {name: ca, mountPath: /etc/ca, readOnly: true}
  {{- end }}
{{- end }}

{{- define "mcp.forwarder" -}}
{{- $forwarder := .Values.splunk.forwarder -}}
name: forwarder
image: {{ include "mcp.image" (list . $forwarder.image) }}
restartPolicy: Always
env:
  - {name: SPLUNK_START_ARGS, value: --accept-license}
  - {name: SPLUNK_GENERAL_TERMS, value: --accept-sgt-current-at-splunk-com}
  - {name: SPLUNK_PASSWORD, valueFrom: {secretKeyRef: {{ toJson $forwarder.passwordSecret }}}}
  # Enforcing it takes sudo.
  - {name: SPLUNK_HOME_OWNERSHIP_ENFORCEMENT, value: "false"}
  {{- if $forwarder.outputsAppSecret.name }}
  - {name: SPLUNK_APPS_URL, value: /mnt/outputs/outputs.spl}
  {{- end }}
resources: {{ toJson $forwarder.resources }}
# Its entrypoint edits files in the image.
{{ include "mcp.containerSecurity" (dict "writableRoot" true) }}
volumeMounts:
  - {{ include "mcp.auditMount" . }}
  - {name: data, subPath: forwarder, mountPath: /opt/splunkforwarder/var}
  - {name: forwarder-etc, mountPath: /opt/splunkforwarder/etc}
  - {name: config, mountPath: /tmp/defaults, readOnly: true}
  {{- if $forwarder.outputsAppSecret.name }}
  - {name: forwarder-outputs, mountPath: /mnt/outputs, readOnly: true}
  {{- end }}
{{- end }}
