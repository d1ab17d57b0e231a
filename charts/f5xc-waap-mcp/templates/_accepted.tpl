{{/*
Refuses what the server would not start on, and forgives the spaces and letter case that it forgives.
Each template adds to .checks, as mcp.checks does. No message quotes a value, which could hold a password.
*/}}

{{/* A list as the server reads it. */}}
{{- define "mcp.keywords" -}}
{{- $items := list -}}
{{- range join "," . | lower | splitList "," }}{{ $items = append $items (trim .) }}{{ end -}}
{{- compact $items | toJson -}}
{{- end }}

{{- define "mcp.checkNames" -}}
{{- $label := "^[a-z0-9]([a-z0-9-]{0,62}[a-z0-9])?$" -}}
{{- $tenant := regexReplaceAll "^.*?://|[/?#].*" (.values.tenant | trim | lower) "" | trimSuffix ".console.ves.volterra.io" -}}
{{- $_ := set .checks "tenant must be a short name such as acme, or its console URL" (and .values.tenant (not (regexMatch $label $tenant))) -}}
{{- $api := regexReplaceAll `^.*?://|\.?(:[0-9]*)?([/?#].*)?$` (.values.apiURL | trim | lower) "" -}}
{{- $owner := $api | trimSuffix ".console.ves.volterra.io" | trimSuffix ".staging.volterra.us" -}}
{{- $_ := set .checks "apiURL is the console of another tenant" (and (ne $owner $api) (ne $owner $tenant)) -}}

{{- $topics := join "|" .accepted.topics -}}
{{- $optional := without .accepted.topics "core" | join "|" -}}
{{- range list
  (list "allowedNamespaces" $label "namespace names, with no wildcards")
  (list "allowedOrigins" `^[a-z][a-z0-9+.-]*://([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?([/?#].*)?$` "origins such as https://app.example.com, with no wildcards")
  (list "topics" (printf `^(all|%s|-\s*(%s))$` $topics $optional) (printf "all or some of %s; a minus leaves out any but core" (join ", " .accepted.topics)))
-}}
  {{- $name := index . 0 }}{{ $pattern := index . 1 }}{{ $rule := index . 2 -}}
  {{- range get $.values $name | include "mcp.keywords" | fromJsonArray -}}
    {{- if not (regexMatch $pattern .) }}{{ $_ := set $.checks (printf "%s must list %s" $name $rule) true }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* A password in a URL would be shown to anyone who may read the StatefulSet. */}}
{{- define "mcp.checkURLs" -}}
{{- $v := .values -}}
{{- $host := `([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?` -}}
{{- $rest := `([/?#]([^%\s]|%[0-9a-f]{2})*)?` -}}
{{- range $name, $url := dict "apiURL" $v.apiURL "httpsProxy" $v.httpsProxy "otlp.endpoint" $v.otlp.endpoint "splunk.collector.endpoint" $v.splunk.collector.endpoint -}}
  {{- $schemes := ternary (list "https://") (list "http://" "https://") (eq $name "apiURL") -}}
  {{- $_ := set $.checks (printf "%s must be a URL that starts with %s and holds no credentials" $name (join " or " $schemes))
    (not (regexMatch (printf "(?i)^((%s)%s%s)?$" (join "|" $schemes) $host $rest) (trim $url))) -}}
{{- end -}}
{{- $_ := set .checks "valkey.url must be valkey[s]://[user@]host[:port][/database number], or the same with redis, and must hold no password: put it in valkey.passwordSecret"
  (not (regexMatch (printf `(?i)^((redis|valkey)s?://([^:/?#@\s]+@)?%s(/\d*)?(\?\S*)?)?$` $host) (trim $v.valkey.url))) -}}
{{- end }}

{{- define "mcp.checkSettings" -}}
{{- range $name, $value := .values.settings -}}
  {{- $rule := get $.accepted.settings $name -}}
  {{- $text := include "mcp.text" $value | trim | lower -}}
  {{- if hasKey $.owned $name -}}
    {{- $_ := set $.checks (printf "settings.%s is set by the chart: use the value for it in values.yaml" $name) true -}}
  {{- else if not $rule -}}
    {{- $_ := set $.checks (printf "settings.%s is not one of %s" $name (keys $.accepted.settings | sortAlpha | join ", ")) true -}}
  {{- else if $rule.words -}}
    {{- $_ := set $.checks (printf "settings.%s must be one of %s" $name (join ", " $rule.words)) (and $text (not (has $text $rule.words))) -}}
  {{- else if $text -}}
    {{- $n := atoi $text }}{{ $least := int $rule.least }}{{ $most := int $rule.most -}}
    {{- $_ := set $.checks (printf "settings.%s must be a whole number from %d %s" $name $least (ternary "up" (print "to " $most) (eq $most 0)))
      (or (not (regexMatch "^[+-]?[0-9]{1,18}$" $text)) (lt $n $least) (and $most (gt $n $most))) -}}
  {{- end -}}
{{- end -}}
{{- end }}
