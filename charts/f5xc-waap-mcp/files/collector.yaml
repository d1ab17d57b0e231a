extensions:
  file_storage:
    directory: /var/lib/collector
    fsync: true

receivers:
  file_log:
    # The pattern takes in the backups, or lines rotated away during a restart would be lost.
    include: [/var/log/f5xc-waap-mcp/audit*.log]
    start_at: beginning
    storage: file_storage
    include_file_name: false
    resource:
      host.name: ${env:POD_NAME}
    retry_on_failure: {enabled: true, max_elapsed_time: 0s}
    # The event's time is the line's own. The line itself is sent unchanged.
    operators:
      - type: regex_parser
        regex: '^\{"ts":"(?P<ts>[^"]+)"'
        timestamp: {parse_from: attributes.ts, layout_type: gotime, layout: "2006-01-02T15:04:05.999999999Z07:00"}
      - type: remove
        field: attributes.ts

exporters:
  splunk_hec:
    endpoint: {{ .Values.splunk.collector.endpoint | trim | quote }}
    token: ${env:SPLUNK_HEC_TOKEN}
    index: {{ .Values.splunk.index | quote }}
    source: f5xc-waap-mcp
    # Not _json, which turns off extraction at search time and leaves it to a forwarder.
    sourcetype: f5xc:waap:mcp
    {{- if .Values.splunk.collector.useCABundle }}
    tls: {ca_file: /etc/ca/ca.crt}
    {{- end }}
    # An audit line waits on disk for as long as Splunk is away.
    retry_on_failure: {enabled: true, max_elapsed_time: 0s}
    # 256 MiB. Once it is full the receiver waits, and lines stay in their files.
    sending_queue: {enabled: true, storage: file_storage, sizer: bytes, queue_size: 268435456}

service:
  extensions: [file_storage]
  telemetry:
    # The alerts on shipping read these. The options keep their names the same in every version.
    metrics:
      level: basic
      readers:
        - pull: {exporter: {prometheus: {host: 0.0.0.0, port: 8888, without_type_suffix: true, without_units: true}}}
  pipelines:
    logs: {receivers: [file_log], exporters: [splunk_hec]}
