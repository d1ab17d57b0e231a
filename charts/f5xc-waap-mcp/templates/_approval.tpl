{{/* The path of approval.publicURL, as the server reads it: what stands before /approve. */}}
{{- define "mcp.publicPath" -}}
{{- $path := regexReplaceAll `^([A-Za-z]+://)?[^/]*` (trim .) "" -}}
{{- regexReplaceAll `(?i)(/mcp|/approve)?/*$` $path "" -}}
{{- end }}

{{/*
What clients may reach: each route's name, its path, and whether all below that path belongs to it.
The Ingress and the HTTPRoute leave out "/", which may be another application's.
*/}}
{{- define "mcp.routes" -}}
{{- $routes := list (dict "name" "mcp" "path" "/mcp" "below" false) -}}
{{- with trim .Values.approval.publicURL -}}
  {{- $path := include "mcp.publicPath" . -}}
  {{- $routes = append $routes (dict "name" "approve" "path" (print $path "/approve") "below" true) -}}
  {{- $routes = append $routes (dict "name" "root" "path" (print $path "/") "below" false) -}}
  {{- if $path }}{{ $routes = append $routes (dict "name" "mcp_below_path" "path" (print $path "/mcp") "below" false) }}{{ end -}}
{{- end -}}
{{- toJson $routes -}}
{{- end }}

{{/* Adds to .checks, as mcp.checks does. */}}
{{- define "mcp.checkApproval" -}}
{{- $approval := .values.approval -}}
{{- $url := $approval.publicURL | trim | lower -}}
{{- $host := regexReplaceAll `^https://|(:[0-9]+)?(/[\w~-][\w.~-]*)*/*$` $url "" -}}
{{- $served := has $host (prepend .values.extraHosts .values.host) -}}
{{- $_ := set .checks "approval.publicURL must be https:// and a full DNS name that is host or one of extraHosts, with at most a port and a plain path"
  (and $url (not (and $served (regexMatch `\.[a-z][a-z0-9-]*$` $host)))) -}}

{{- $approvers := include "mcp.keywords" $approval.approvers | fromJsonArray -}}
{{- $_ := set .checks "approval.second needs approval.publicURL and approval.approvers"
  (and (has $approval.second (list "high" "all")) (not (and $url $approvers))) -}}
{{- $_ := set .checks "approval.notifyURLSecret needs approval.second: the webhook is told only of plans that wait for a second person"
  (and $approval.notifyURLSecret.name (not (has $approval.second (list "high" "all")))) -}}
{{- range $approvers -}}
  {{- if not (regexMatch `^[\w+'-]+(\.[\w+'-]+)*@[\w-]+(\.[\w-]+)*$` .) }}{{ $_ := set $.checks "approval.approvers must list e-mail addresses" true }}{{ end -}}
{{- end -}}
{{- end }}
