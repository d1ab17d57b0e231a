{{/* Adds to .checks, as mcp.checks does. */}}
{{- define "mcp.checkApproval" -}}
{{- $approval := .values.approval -}}
{{- $url := $approval.publicURL | trim | lower -}}
{{- $host := regexReplaceAll `^https://|(:[0-9]+)?(/mcp|/approve)?/*$` $url "" -}}
{{- $served := has $host (prepend .values.extraHosts .values.host) -}}
{{- $_ := set .checks "approval.publicURL must be https:// and a full DNS name that is host or one of extraHosts, with a port at most"
  (and $url (not (and $served (regexMatch `\.[a-z][a-z0-9-]*$` $host)))) -}}

{{- $approvers := include "mcp.keywords" $approval.approvers | fromJsonArray -}}
{{- $_ := set .checks "approval.second needs approval.publicURL and approval.approvers"
  (and (has $approval.second (list "high" "all")) (not (and $url $approvers))) -}}
{{- range $approvers -}}
  {{- if not (regexMatch `^[\w+'-]+(\.[\w+'-]+)*@[\w-]+(\.[\w-]+)*$` .) }}{{ $_ := set $.checks "approval.approvers must list e-mail addresses" true }}{{ end -}}
{{- end -}}
{{- end }}
