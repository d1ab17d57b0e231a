# shellcheck shell=bash disable=SC2154 # part of ./run
# A one-node cluster of the real components: it admits, schedules and runs
# pods, and has Services and DNS. Nothing enforces a NetworkPolicy.

start_kubernetes() {
  local state
  state=$(mktemp -d "$SANDBOX_DIR/k8s.XXXXXX")
  export KUBECONFIG=$state/kubeconfig KUBECACHEDIR=$state/cache
  # The kubelet's mounts have to reach the containers.
  mount --make-rshared /
  # Routes Service addresses, which exist only as packet filter rules.
  ip route add 10.96.0.0/24 dev node0

  start_docker
  export TEST_IMAGE=localhost/f5xc-waap-mcp:test
  docker build --quiet --tag "$TEST_IMAGE" --build-arg VERSION=v0.0.0-test \
    --build-arg "BUILD_IMAGE=$TEST_BUILD_IMAGE" --build-arg "RUNTIME_IMAGE=$TEST_RUNTIME_IMAGE" .

  start_control_plane
  start_node "$TEST_IMAGE" "$TEST_ENVOY_IMAGE" "$TEST_SHELL_IMAGE"
  add_volumes 8
}

start_control_plane() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,1,system:masters" >"$state/tokens.csv"
  openssl genrsa -out "$state/accounts.key" 2048

  daemon etcd --data-dir "$state/etcd" --unsafe-no-fsync --listen-peer-urls http://127.0.0.1:2380 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$state" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --token-auth-file "$state/tokens.csv" --authorization-mode RBAC \
    --service-account-key-file "$state/accounts.key" --service-account-signing-key-file "$state/accounts.key" \
    --service-account-issuer https://127.0.0.1:6443 --service-cluster-ip-range 10.96.0.0/24 \
    --kubelet-preferred-address-types InternalIP
  {
    kubectl config set-cluster sandbox --server https://127.0.0.1:6443 --certificate-authority "$state/apiserver.crt"
    kubectl config set-credentials admin --token "$token"
    kubectl config set-context sandbox --cluster sandbox --user admin
    kubectl config use-context sandbox
  } >/dev/null
  await kubectl get --raw /readyz

  daemon kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --service-account-private-key-file "$state/accounts.key" --root-ca-file "$state/apiserver.crt" \
    --flex-volume-plugin-dir "$state/plugins"
  daemon kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
}

# start_node IMAGE... starts the node with these images of Docker's on it.
start_node() {
  # The kubelet insists on these values. Showing it files leaves the machine's kernel as it is.
  local setting
  for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    echo "${setting#*=}" >"$state/${setting#*/}"
    mount --bind "$state/${setting#*/}" "/proc/sys/${setting%=*}"
  done

  install -D .ci/sandbox/cni.conflist /run/cni/net.d/10-sandbox.conflist
  daemon containerd --config .ci/sandbox/containerd.toml --root "$state/containerd"
  await ctr --address /run/cri/containerd.sock version
  docker save "$@" | ctr --address /run/cri/containerd.sock --namespace k8s.io images import - >/dev/null

  daemon kubelet --config .ci/sandbox/kubelet.yaml --kubeconfig "$KUBECONFIG" --root-dir "$state/kubelet" \
    --hostname-override node --node-ip "$TEST_HOST_ADDRESS"
  # The zeros leave the machine's connection tracking and memory settings alone.
  daemon kube-proxy --kubeconfig "$KUBECONFIG" --hostname-override node --masquerade-all --oom-score-adj 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  daemon coredns -conf .ci/sandbox/Corefile
  await kubectl wait --for condition=Ready node/node
}

# add_volumes COUNT offers volumes that belong to root, as a fresh disk does.
add_volumes() {
  local i
  for ((i = 0; i < $1; i++)); do
    mkdir "$state/volume$i"
    kubectl create --filename - >/dev/null <<EOF
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume$i}
spec:
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  local: {path: $state/volume$i}
  nodeAffinity: {required: {nodeSelectorTerms: [matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]]}}
EOF
  done
}
