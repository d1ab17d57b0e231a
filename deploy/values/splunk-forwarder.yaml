# Audit lines go to Splunk through a Universal Forwarder.
#   kubectl create secret generic splunk-forwarder --from-file=password --from-file=splunkclouduf.spl
# Read Splunk's licence and General Terms, then add: --set splunk.forwarder.acceptLicense=true
splunk:
  forwarder:
    enabled: true
    passwordSecret: {name: splunk-forwarder}
    outputsAppSecret: {name: splunk-forwarder}
