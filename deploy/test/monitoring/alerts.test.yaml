# For promtool. Each test lists every alert that is firing, so a rule that fires needlessly fails too.
rule_files: [../../../charts/f5xc-waap-mcp/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a busy, healthy pod
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_tool_calls_total{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 0+1x60}
      - {series: 'f5xc_mcp_audit_up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_audit_failures_total{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 0+0x60}
      - {series: 'f5xc_mcp_valkey_up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_writes_disabled{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 0+0x60}
      - {series: 'f5xc_mcp_writes_total{job="f5xc-waap-mcp",pod="p",instance="server",outcome="applied",risk="standard"}', values: 0+1x60}
      - {series: 'f5xc_mcp_auth_refused_total{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 0+5x60}
      - {series: 'f5xc_mcp_xc_requests_total{job="f5xc-waap-mcp",pod="p",instance="server",status="404"}', values: 0+9x60}
      - {series: 'f5xc_mcp_xc_requests_total{job="f5xc-waap-mcp",pod="p",instance="server",status="503"}', values: 0+1x60}
      - {series: 'otelcol_exporter_queue_size{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 500+0x60}
      - {series: 'otelcol_exporter_sent_log_records{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 0+1x60}
      - {series: 'otelcol_exporter_send_failed_log_records{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 0+0x60}
      - {series: 'otelcol_receiver_accepted_log_records{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 0+1x60}
    promql_expr_test:
      - {eval_time: 30m, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', exp_samples: []}

  - name: an idle pod
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_tool_calls_total{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 7+0x60}
      - {series: 'otelcol_exporter_queue_size{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 0+0x60}
      - {series: 'otelcol_exporter_sent_log_records{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 8+0x60}
      - {series: 'otelcol_receiver_accepted_log_records{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 8+0x60}
    promql_expr_test:
      - {eval_time: 50m, expr: *firing, exp_samples: []}

  - name: a pod with no Collector
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_tool_calls_total{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 0+1x60}
    promql_expr_test:
      - {eval_time: 50m, expr: *firing, exp_samples: []}

  - name: one lost line
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_audit_failures_total{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 0+0x4 1+0x55}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPAuditLinesLost"}', value: 1}]}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  - name: a full volume
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_audit_up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x4 0+0x55}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: []}
      - {eval_time: 6m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPAuditDown"}', value: 1}]}

  - name: the first lines that Splunk refuses, and later ones
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'otelcol_exporter_send_failed_log_records{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: _x5 2+0x34 3+0x20}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPAuditLinesDropped"}', value: 1}]}
      - {eval_time: 30m, expr: *firing, exp_samples: []}
      - {eval_time: 41m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPAuditLinesDropped"}', value: 1}]}

  - name: Splunk goes away
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'otelcol_exporter_queue_size{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 0+0x9 500+500x50}
      - {series: 'otelcol_exporter_sent_log_records{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 0+1x9 9+0x50}
    promql_expr_test:
      - {eval_time: 15m, expr: *firing, exp_samples: []}
      - {eval_time: 25m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPAuditLinesWaiting"}', value: 1}]}

  - name: Splunk was never reached
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'otelcol_exporter_queue_size{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 500+0x60}
    promql_expr_test:
      - {eval_time: 10m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPAuditLinesWaiting"}', value: 1}]}

  - name: the Collector stops reading
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_tool_calls_total{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 0+1x60}
      - {series: 'otelcol_exporter_queue_size{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 0+0x60}
      - {series: 'otelcol_receiver_accepted_log_records{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 0+1x9 9+0x50}
    promql_expr_test:
      - {eval_time: 20m, expr: *firing, exp_samples: []}
      - {eval_time: 35m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPAuditLinesUnread"}', value: 1}]}

  - name: the Collector is down
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="collector"}', values: 1+0x4 0+0x55}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 10m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPDown"}', value: 1}]}

  - name: nothing is scraped
    interval: 1m
    input_series:
      - {series: 'up{job="another"}', values: 1+0x60}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPDown"}', value: 1}]}

  - name: writes that need a look
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_writes_total{job="f5xc-waap-mcp",pod="p",instance="server",outcome="unknown",risk="high"}', values: 0+0x4 1+0x55}
      - {series: 'f5xc_mcp_writes_total{job="f5xc-waap-mcp",pod="p",instance="server",outcome="applied",risk="high"}', values: 0+0x29 1+0x30}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPWriteOutcomeUnknown"}', value: 1}]}
      - {eval_time: 30m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPHighRiskWrite"}', value: 1}]}

  - name: writes are stopped
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_writes_disabled{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_valkey_up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 0+0x60}
    promql_expr_test:
      - {eval_time: 1m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPKillSwitchOn"}', value: 1}]}
      - {eval_time: 2m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPKillSwitchOn"}', value: 1}, {labels: '{alertname="F5XCMCPValkeyDown"}', value: 1}]}

  - name: XC does not answer
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_xc_requests_total{job="f5xc-waap-mcp",pod="p",instance="server",status="none"}', values: 0+1x60}
      - {series: 'f5xc_mcp_xc_requests_total{job="f5xc-waap-mcp",pod="p",instance="server",status="200"}', values: 0+2x60}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: []}
      - {eval_time: 15m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPXCFailing"}', value: 1}]}

  - name: a stream of refused tokens
    interval: 1m
    input_series:
      - {series: 'up{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 1+0x60}
      - {series: 'f5xc_mcp_auth_refused_total{job="f5xc-waap-mcp",pod="p",instance="server"}', values: 0+20x60}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="F5XCMCPCallersRefused"}', value: 1}]}
