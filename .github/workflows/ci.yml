name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
    inputs:
      version: {type: string, required: true}

permissions:
  contents: read

defaults:
  run: {shell: bash}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env: {REQUIRE_VALKEY: "1", SIM_EXPRESSIONS_DIR: /tmp/expressions}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version-file: go.mod}
      - run: sudo apt-get update && sudo apt-get install -y liblucene8-java valkey-server
      # Tests that read F5's API specification skip: it is not part of this repository.
      - run: mkdir "$SIM_EXPRESSIONS_DIR" && go test -race -count=1 ./...
      - run: .ci/run lucene dependencies
      - name: Check with outside clients, on the Node.js 24 that the runner has cached
        run: |
          node=("$RUNNER_TOOL_CACHE"/node/24.*/x64/bin)
          PATH=${node[0]}:$PATH .ci/run clients
      - name: Drive the approval page in the runner's Chrome
        run: go -C deploy/test test ./browser -args -chromium google-chrome

  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      matrix:
        module: [., deploy/test]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version-file: go.mod}
      - uses: golangci/golangci-lint-action@ba0d7d2ec06a0ea1cb5fa41b2e4a3ab91d21278a # v9.3.0
        with:
          version: v2.12.2
          working-directory: ${{ matrix.module }}
      - run: go mod tidy -diff
        working-directory: ${{ matrix.module }}

  chart:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version-file: go.mod}
      - uses: azure/setup-helm@9bc31f4ebc9c6b171d7bfbaa5d006ae7abdb4310 # v5.0.1
        with: {version: v4.2.0}
      # This also puts Trivy on PATH for the next step.
      - uses: aquasecurity/trivy-action@ed142fd0673e97e23eac54620cfb913e5ce36c25 # v0.36.0
        with: {version: v0.70.0, scan-type: config, scan-ref: Dockerfile, severity: "HIGH,CRITICAL", exit-code: "1"}
      - run: .ci/run chart scan
      - name: Have Envoy itself validate each example
        run: |
          image=$(yq .envoy.image charts/f5xc-waap-mcp/values.yaml)
          cd "$(mktemp -d)" && chmod 755 .
          openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=test -out tls.crt -keyout tls.key && chmod 644 tls.key
          for example in "$GITHUB_WORKSPACE"/deploy/values/*.yaml; do
            helm template "$GITHUB_WORKSPACE/charts/f5xc-waap-mcp" --show-only templates/configmap.yaml \
              --values "${example%/*}/minimal.yaml" --values "$example" --set splunk.forwarder.acceptLicense=true >configmap.yaml
            yq '.data["envoy.yaml"]' configmap.yaml >envoy.yaml
            yq '.data["sds.yaml"]' configmap.yaml >sds.yaml
            docker run --rm -v "$PWD:/etc/envoy:ro" -v "$PWD:/etc/tls:ro" "$image" --mode validate --config-path /etc/envoy/envoy.yaml
          done
      - run: go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

  shipping:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version-file: go.mod}
      - uses: azure/setup-helm@9bc31f4ebc9c6b171d7bfbaa5d006ae7abdb4310 # v5.0.1
        with: {version: v4.2.0}
      - uses: goreleaser/goreleaser-action@f06c13b6b1a9625abc9e6e439d9c05a8f2190e94 # v7.2.3
        with: {version: v2.11.2, install-only: true}
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends prometheus valkey-server
      - run: .ci/run monitoring release

  scan:
    uses: ./.github/workflows/scan.yml
    with:
      version: ${{ inputs.version || 'dev' }}

  deployment:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./.github/actions/cluster
      - name: Run the image beside the real Envoy
        run: go -C deploy/test test -v ./docker
      # The test left out needs stand-ins for the shippers. The weekly workflow runs the real ones.
      - name: Install the chart with the real Envoy
        run: go -C deploy/test test -v -timeout 25m -parallel 2 -skip TestShippers ./kubernetes
