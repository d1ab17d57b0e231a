apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "mcp.metadata" . | nindent 2 }}
automountServiceAccountToken: false
