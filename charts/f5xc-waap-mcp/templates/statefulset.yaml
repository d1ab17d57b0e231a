{{- include "mcp.checks" . -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "mcp.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "mcp.name" . }}-pods
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "mcp.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "mcp.labels" . | fromYaml) .Values.podLabels .Values.commonLabels | toYaml | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: server
        checksum/config: {{ include (print .Template.BasePath "/configmap.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "mcp.serviceAccount" . }}
      {{- include "mcp.podSecurity" . | nindent 6 }}
      # The server waits for applies in flight. The rest is for the preStop hook and the sidecars.
      terminationGracePeriodSeconds: {{ include "mcp.applySeconds" . | add 30 }}
      {{- range $field, $value := pick .Values "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      initContainers:
        {{- if .Values.splunk.collector.enabled }}
        - {{ include "mcp.collector" . | indent 10 | trim }}
        {{- end }}
        {{- if .Values.splunk.forwarder.enabled }}
        - {{ include "mcp.forwarder" . | indent 10 | trim }}
        {{- end }}
        - {{ include "mcp.envoy" . | indent 10 | trim }}
      containers:
        - {{ include "mcp.server" . | indent 10 | trim }}
      volumes:
        - name: config
          configMap: {name: {{ include "mcp.name" . }}}
        - name: tls
          secret: {secretName: {{ .Values.tls.secretName | quote }}, defaultMode: 288} # 0440
        # The chart never makes this ConfigMap, so no upgrade or rollback can release the switch.
        - name: kill-switch
          configMap: {name: {{ include "mcp.name" . }}-kill-switch, optional: true}
        {{- with .Values.guarantees.configMapName }}
        # Optional, so that without it the pod still reads, and only plans are refused.
        - name: guarantees
          configMap: {name: {{ quote . }}, optional: true, items: [{key: {{ quote $.Values.guarantees.key }}, path: guarantees.yaml}]}
        {{- end }}
        {{- with .Values.caBundle.configMapName }}
        - name: ca
          configMap: {name: {{ quote . }}, items: [{key: {{ quote $.Values.caBundle.key }}, path: ca.crt}]}
        {{- end }}
        {{- if .Values.splunk.forwarder.enabled }}
        - name: forwarder-etc
          emptyDir: {}
        {{- $app := .Values.splunk.forwarder.outputsAppSecret }}
        {{- if $app.name }}
        - name: forwarder-outputs
          secret: {secretName: {{ quote $app.name }}, items: [{key: {{ quote $app.key }}, path: outputs.spl}]}
        {{- end }}
        {{- end }}
        {{- if not .Values.persistence.enabled }}
        - name: data
          emptyDir: {sizeLimit: {{ .Values.persistence.size }}}
        {{- end }}
        {{- with .Values.persistence.existingClaim }}
        - name: data
          persistentVolumeClaim: {claimName: {{ quote . }}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
  {{- if and .Values.persistence.enabled (not .Values.persistence.existingClaim) }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .Values.persistence.size }}}}
        {{- with .Values.persistence.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
