apiVersion: v1
kind: Pod
metadata:
  name: {{ include "mcp.name" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "mcp.testLabel" . | fromYaml) .Values.commonLabels | toYaml | nindent 4 }}
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  {{- include "mcp.podSecurity" . | nindent 2 }}
  containers:
    - name: test
      image: {{ include "mcp.image" (list . .Values.test.image) }}
      command: [sh, -ec]
      # Trusting only the Secret's certificate shows that it is the one served, and that it covers the host.
      args:
        - |
          expect() {
            status=$(curl --silent --show-error --output /dev/null --write-out '%{http_code}' --request "$2" \
              --max-time 10 --retry 5 --retry-all-errors --cacert /etc/tls/tls.crt \
              --connect-to "::{{ include "mcp.name" . }}:{{ .Values.service.port }}" "https://{{ .Values.host }}$3")
            echo "$2 $3: got $status, want $1"
            [ "$status" = "$1" ]
          }
          expect 401 POST /mcp
          expect 404 GET /metrics
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {memory: 64Mi}
      {{- include "mcp.containerSecurity" dict | nindent 6 }}
      volumeMounts:
        - {name: tls, mountPath: /etc/tls, readOnly: true}
  volumes:
    - name: tls
      secret: {secretName: {{ .Values.tls.secretName | quote }}, items: [{key: tls.crt, path: tls.crt}]}
