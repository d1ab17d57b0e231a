{{/* Refuses additions to the pod that would undo what the chart has checked. It adds to .checks, as mcp.checks does. */}}
{{- define "mcp.checkExtras" -}}
{{- range .values.extraEnv -}}
  {{- $_ := set $.checks (printf "extraEnv cannot set %s: use its own value, or settings" .name) (hasPrefix "F5XC_" (upper .name)) -}}
{{- end -}}
{{- range .values.extraVolumeMounts -}}
  {{- $_ := set $.checks (printf "extraVolumeMounts cannot use %s: it would hide the audit trail, the revert records or the kill switch" .mountPath)
    (regexMatch "^/(data|etc/f5xc-waap-mcp)(/|$)" (clean (print "/" .mountPath))) -}}
{{- end -}}
{{- end }}
