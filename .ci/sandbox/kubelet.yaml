apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/cri/containerd.sock
clusterDNS: [10.243.0.1]
clusterDomain: cluster.local
resolvConf: ""
# The default, a minute, is how long a changed ConfigMap or Secret takes to reach a pod.
syncFrequency: 3s

# The machine is not the kubelet's to manage.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {memory.available: 100Mi}
failSwapOn: false
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
oomScoreAdj: 0
protectKernelDefaults: true
volumePluginDir: /var/lib/kubelet/plugins

# Nothing outside the sandbox can reach it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
