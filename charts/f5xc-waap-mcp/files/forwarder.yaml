{{- $directory := "/opt/splunkforwarder/etc/system/local" -}}
# The image's entrypoint turns these into .conf files. Inputs and props are those of deploy/splunk.
splunk:
  conf:
    - key: inputs
      value:
        directory: {{ $directory }}
        content:
          monitor:///var/log/f5xc-waap-mcp/audit*.log:
            index: {{ .Values.splunk.index | quote }}
            sourcetype: _json
    - key: props
      value:
        directory: {{ $directory }}
        content:
          source::.../f5xc-waap-mcp/audit*.log:
            INDEXED_EXTRACTIONS: json
            KV_MODE: none
            TIMESTAMP_FIELDS: ts
            TRUNCATE: "0"
    {{- with .Values.splunk.forwarder.indexers }}
    - key: outputs
      value:
        directory: {{ $directory }}
        content:
          tcpout:
            defaultGroup: indexers
          tcpout:indexers:
            server: {{ join "," . | quote }}
            useACK: "true"
    {{- end }}
