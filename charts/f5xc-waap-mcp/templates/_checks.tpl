{{/* Refuses values that values.schema.json cannot judge one at a time. Every problem is reported at once. */}}
{{- define "mcp.checks" -}}
{{- $v := .Values -}}
{{- $collector := $v.splunk.collector -}}
{{- $forwarder := $v.splunk.forwarder -}}
{{- $fenced := and $v.networkPolicy.enabled $v.networkPolicy.clients (eq $v.service.type "ClusterIP") -}}
{{- $installed := lookup "apps/v1" "StatefulSet" .Release.Namespace (include "mcp.name" .) -}}
{{- $user := include "mcp.user" . | int -}}
{{- $owner := dig "spec" "template" "spec" "securityContext" "runAsUser" $user $installed | int -}}

{{- $checks := dict
  "tenant is required: the XC tenant's short name"
    (not $v.tenant)
  "allowedNamespaces is required: the XC namespaces that the server may use, as in --set 'allowedNamespaces={prod,shared}'"
    (not (include "mcp.keywords" $v.allowedNamespaces | fromJsonArray))
  "host is required: the DNS name that clients connect to"
    (not $v.host)
  "tls.secretName is required: a kubernetes.io/tls Secret for host"
    (not $v.tls.secretName)
  "writes with several replicas need valkey.url: without it a plan made on one replica is unknown to the others, and locks do not hold"
    (and $v.writes.enabled (gt (int $v.replicas) 1) (not (trim $v.valkey.url)))
  "writes with Valkey need valkey.passwordSecret.name: without a password, anyone who reaches Valkey can alter what a revert restores"
    (and $v.writes.enabled (trim $v.valkey.url) (not $v.valkey.passwordSecret.name))
  "persistence.existingClaim needs persistence.enabled and at most one replica: each pod keeps an audit trail of its own"
    (and $v.persistence.existingClaim (or (not $v.persistence.enabled) (gt (int $v.replicas) 1)))
  "httpsProxyLoginSecret needs httpsProxy"
    (and $v.httpsProxyLoginSecret.name (not (trim $v.httpsProxy)))
  "service.loadBalancerSourceRanges limits only a service.type of LoadBalancer: for the others, use networkPolicy.clients"
    (and $v.service.loadBalancerSourceRanges (ne $v.service.type "LoadBalancer"))
  "prometheusRule needs serviceMonitor.enabled: the rules select the job that it makes"
    (and $v.prometheusRule.enabled (not $v.serviceMonitor.enabled))
  "writes need persistence.enabled: without a volume the audit file and the revert records would end with the pod"
    (and $v.writes.enabled (not $v.persistence.enabled))
  "valkey.passwordSecret needs valkey.url"
    (and $v.valkey.passwordSecret.name (not (trim $v.valkey.url)))
  "a caller who goes around the ingress or gateway could forge X-Forwarded-For and choose a rate limit: name the proxy in networkPolicy.clients and keep service.type ClusterIP, or set envoy.trustedHops yourself"
    (and (or $v.ingress.enabled $v.httpRoute.enabled) (not $fenced) (kindIs "invalid" $v.envoy.trustedHops))
  "httpRoute needs httpRoute.parentRefs"
    (and $v.httpRoute.enabled (not $v.httpRoute.parentRefs))
  "enable splunk.collector or splunk.forwarder, not both: every line would arrive twice"
    (and $collector.enabled $forwarder.enabled)
  "splunk.collector needs endpoint and tokenSecret.name"
    (and $collector.enabled (not (and (trim $collector.endpoint) $collector.tokenSecret.name)))
  "splunk.collector.useCABundle needs caBundle.configMapName"
    (and $collector.useCABundle (not $v.caBundle.configMapName))
  "splunk.forwarder needs acceptLicense: true, which accepts Splunk's licence and General Terms; read them first"
    (and $forwarder.enabled (not $forwarder.acceptLicense))
  "splunk.forwarder needs passwordSecret.name"
    (and $forwarder.enabled (not $forwarder.passwordSecret.name))
  "splunk.forwarder needs exactly one of outputsAppSecret.name and indexers"
    (and $forwarder.enabled (eq (empty $forwarder.outputsAppSecret.name) (empty $forwarder.indexers)))
  "splunk.forwarder runs only as 41812: leave runAsUser unset"
    (and $forwarder.enabled (ne $user 41812))
  (printf "the volumes' files belong to user %d, and user %d could not keep them private: set runAsUser to %d, or move to new volumes as docs/SPLUNK.md describes" $owner $user $owner)
    (and $v.persistence.enabled (ne $owner $user))
-}}

{{- range include "mcp.hosts" . | fromJsonArray -}}
  {{- $_ := set $checks (printf "the host %q must be a DNS name in lower case, with no scheme, port or path" .) (not (regexMatch "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$" .)) -}}
{{- end -}}

{{- $owned := merge (include "mcp.settings" . | fromYaml) (include "mcp.secretSettings" . | fromYaml) -}}
{{- $server := dict "checks" $checks "values" $v "owned" $owned "accepted" (.Files.Get "files/accepted.yaml" | fromYaml) -}}
{{- range list "mcp.checkNames" "mcp.checkURLs" "mcp.checkSettings" "mcp.checkExtras" "mcp.checkApproval" }}{{ include . $server }}{{ end -}}

{{- $problems := list -}}
{{- range $problem, $found := $checks -}}
  {{- if $found }}{{ $problems = append $problems $problem }}{{ end -}}
{{- end -}}
{{- if $problems }}{{ fail (print "\n- " (join "\n- " $problems)) }}{{ end -}}
{{- end }}
