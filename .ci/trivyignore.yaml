# Any other finding, of any severity, fails the scan.
misconfigurations:
  - id: DS-0026
    statement: The image holds no HTTP client for a HEALTHCHECK. Probe /healthz from outside.
  - id: KSV-0011
    statement: CPU is requested and not limited. Throttling would stall probes and applies.
  - id: KSV-0125
    statement: Which registries to trust is the operator's choice. Every image can be overridden.
  - id: KSV-01010
    statement: The matches are field names in the sidecars' configuration, such as private_key, whose value is a path.
  - id: KSV-0109
    paths: [splunk-collector.yaml]
    statement: The collector's token is a reference to a variable that comes from a Secret.
  - id: KSV-0014
    paths: [splunk-forwarder.yaml]
    statement: The forwarder's entrypoint edits its image. The chart's tests hold every other container to a read-only root.
