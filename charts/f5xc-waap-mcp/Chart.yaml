apiVersion: v2
name: f5xc-waap-mcp
description: MCP server for F5 Distributed Cloud WAAP, behind an Envoy sidecar
type: application
# A release replaces both versions with its tag.
version: 0.0.0
appVersion: dev
# Sidecar containers and the sleep hook.
kubeVersion: ">=1.30.0-0"
keywords: [mcp, f5, waap, waf]
