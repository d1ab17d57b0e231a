# Prometheus alert rules. Without the chart, name this file in rule_files and the scrape job f5xc-waap-mcp.
groups:
  - name: f5xc-waap-mcp-audit
    rules:
      - alert: F5XCMCPAuditLinesLost
        expr: increase(f5xc_mcp_audit_failures_total{job="f5xc-waap-mcp"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} could not write audit lines. Its log says why."
      - alert: F5XCMCPAuditDown
        expr: f5xc_mcp_audit_up{job="f5xc-waap-mcp"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses every call until it can write its audit trail. Is the volume full?"
      # The Collector's counters appear with their first count, which increase() does not see.
      - alert: F5XCMCPAuditLinesDropped
        expr: |
          increase(otelcol_exporter_send_failed_log_records{job="f5xc-waap-mcp"}[15m]) > 0
          or (
            otelcol_exporter_send_failed_log_records{job="f5xc-waap-mcp"} > 0
            unless otelcol_exporter_send_failed_log_records{job="f5xc-waap-mcp"} offset 15m
          )
        labels: {severity: critical}
        annotations:
          summary: "Splunk refused audit lines from {{ $labels.instance }}. Correct the HEC token, then raise splunk.collector.replay."
      - alert: F5XCMCPAuditLinesWaiting
        expr: |
          otelcol_exporter_queue_size{job="f5xc-waap-mcp"} > 0
          unless on (instance) increase(otelcol_exporter_sent_log_records{job="f5xc-waap-mcp"}[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Audit lines wait in {{ $labels.instance }}, and none reaches Splunk."
      # Every call writes a line, so a Collector that reads none has lost sight of the file.
      - alert: F5XCMCPAuditLinesUnread
        expr: |
          sum by (pod) (increase(f5xc_mcp_tool_calls_total{job="f5xc-waap-mcp"}[15m])) > 0
          and on (pod) otelcol_exporter_queue_size{job="f5xc-waap-mcp"}
          unless on (pod) increase(otelcol_receiver_accepted_log_records{job="f5xc-waap-mcp"}[20m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pod }} serves calls, and its Collector reads no audit line."
      - alert: F5XCMCPDown
        expr: up{job="f5xc-waap-mcp"} == 0 or absent(up{job="f5xc-waap-mcp"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A server or its Collector cannot be scraped, so no other alert can fire for it."

  - name: f5xc-waap-mcp-writes
    rules:
      - alert: F5XCMCPWriteOutcomeUnknown
        expr: increase(f5xc_mcp_writes_total{job="f5xc-waap-mcp",outcome="unknown"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "A write may or may not have reached XC. Find plan_applied in the audit trail, and read the object."
      - alert: F5XCMCPHighRiskWrite
        expr: increase(f5xc_mcp_writes_total{job="f5xc-waap-mcp",outcome="applied",risk="high"}[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "A high-risk change was applied. The audit trail has its diff and who confirmed it."
      - alert: F5XCMCPKillSwitchOn
        expr: f5xc_mcp_writes_disabled{job="f5xc-waap-mcp"} == 1
        labels: {severity: info}
        annotations:
          summary: "The kill switch stops writes on {{ $labels.instance }}."
      - alert: F5XCMCPValkeyDown
        expr: f5xc_mcp_valkey_up{job="f5xc-waap-mcp"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Valkey, and refuses writes."

  - name: f5xc-waap-mcp-calls
    rules:
      - alert: F5XCMCPXCFailing
        expr: |
          sum(rate(f5xc_mcp_xc_requests_total{job="f5xc-waap-mcp",status=~"none|429|5.."}[5m]))
          / sum(rate(f5xc_mcp_xc_requests_total{job="f5xc-waap-mcp"}[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than a quarter of the requests to XC fail or are rate-limited."
      - alert: F5XCMCPCallersRefused
        expr: sum(rate(f5xc_mcp_auth_refused_total{job="f5xc-waap-mcp"}[5m])) * 60 > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than ten requests a minute are refused. auth_refused in the audit trail says from where, and why."
