name: Cluster
description: Starts a kind cluster that holds the server's image, and sets what the tests in deploy/test need

runs:
  using: composite
  steps:
    - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
      with: {go-version-file: go.mod}
    - uses: azure/setup-helm@9bc31f4ebc9c6b171d7bfbaa5d006ae7abdb4310 # v5.0.1
      with: {version: v4.2.0}
    - uses: helm/kind-action@ef37e7f390d99f746eb8b610417061a60e82a6cc # v1.14.0
      with: {cluster_name: kind}
    - shell: bash
      run: |
        sudo apt-get update && sudo apt-get install -y valkey-server
        docker build --tag localhost/f5xc-waap-mcp:test .
        kind load docker-image localhost/f5xc-waap-mcp:test

        # The tests call pods and Services directly, and pods call the tenant on this machine.
        network() { docker inspect --format "{{.NetworkSettings.Networks.kind.$1}}" kind-control-plane; }
        sudo ip route add 10.244.0.0/16 via "$(network IPAddress)"
        sudo ip route add 10.96.0.0/16 via "$(network IPAddress)"
        {
          echo "TEST_HOST_ADDRESS=$(network Gateway)"
          echo "TEST_IMAGE=localhost/f5xc-waap-mcp:test"
          echo "TEST_SHELL_IMAGE=$(yq .test.image charts/f5xc-waap-mcp/values.yaml)"
        } >>"$GITHUB_ENV"
