# Audit lines go to Splunk's HTTP Event Collector.
#   kubectl create secret generic splunk-hec --from-file=token
splunk:
  collector:
    enabled: true
    endpoint: https://splunk.example.com:8088/services/collector
    tokenSecret: {name: splunk-hec}
