# Writes that are approved in a browser, and by a second person if they are high risk.
writes:
  enabled: true
approval:
  publicURL: https://mcp.example.com
  second: high
  approvers: [lead@example.com, oncall@example.com]
