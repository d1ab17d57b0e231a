# What the server accepts. The chart's tests compare this with the server itself.
topics: [core, load_balancing, waf, policies, ddos, bot_and_users, api_security, network_security, dns, observability, events_logs, posture]

# The settings that have no value of their own in values.yaml.
settings:
  F5XC_MCP_ALLOW_SERVICE_CREDENTIALS: {words: ["true", "false", "1", "0", "yes", "no", "on", "off"]}
  F5XC_MCP_AUDIT_MAX_BACKUPS: {least: 0}
  F5XC_MCP_AUDIT_MAX_SIZE_MB: {least: 1, most: 1048576}
  F5XC_MCP_AUTH_RATE_PER_MINUTE: {least: 1}
  F5XC_MCP_GLOBAL_RATE_PER_MINUTE: {least: 1}
  F5XC_MCP_IDENTITY_CACHE_TTL_S: {least: 0, most: 86400}
  F5XC_MCP_LOG_LEVEL: {words: [debug, info, warn, error]}
  F5XC_MCP_LOOP_THRESHOLD: {least: 0}
  F5XC_MCP_MAX_EVENTS: {least: 1, most: 500}
  F5XC_MCP_MAX_ITEMS: {least: 1, most: 10000}
  F5XC_MCP_MAX_QUERY_WINDOW_H: {least: 1, most: 8784}
  F5XC_MCP_MAX_RESPONSE_BYTES: {least: 1024, most: 1073741824}
  F5XC_MCP_MIN_IPV4_PREFIX_LEN: {least: 1, most: 32}
  F5XC_MCP_RATE_PER_MINUTE: {least: 1}
  F5XC_MCP_SHOW_VALUES: {words: ["true", "false", "1", "0", "yes", "no", "on", "off"]}
  F5XC_MCP_TIMEOUT_S: {least: 1, most: 300}
