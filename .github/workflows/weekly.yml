name: Weekly

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run: {shell: bash}

jobs:
  scan:
    uses: ./.github/workflows/scan.yml

  released-image:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      packages: read
    steps:
      - name: Find the latest release
        id: release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tag=$(gh release list --repo "$GITHUB_REPOSITORY" --json tagName,isLatest --jq '.[] | select(.isLatest).tagName')
          [[ -z $tag ]] || echo "image=ghcr.io/${GITHUB_REPOSITORY,,}:${tag#v}" >>"$GITHUB_OUTPUT"
      - if: steps.release.outputs.image
        uses: aquasecurity/trivy-action@ed142fd0673e97e23eac54620cfb913e5ce36c25 # v0.36.0
        env:
          TRIVY_USERNAME: ${{ github.actor }}
          TRIVY_PASSWORD: ${{ github.token }}
        with:
          version: v0.70.0
          image-ref: ${{ steps.release.outputs.image }}
          severity: HIGH,CRITICAL
          ignore-unfixed: true
          exit-code: "1"

  chart-images:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      images: ${{ steps.list.outputs.images }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - name: List the chart's third-party images
        id: list
        run: |
          images=$(sed -n 's/^ *image: //p' charts/f5xc-waap-mcp/values.yaml | jq -Rnc '[inputs]')
          echo "images=$images" >>"$GITHUB_OUTPUT"

  # Envoy sees every token, and a shipper every audit line.
  third-party-image:
    needs: chart-images
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        image: ${{ fromJSON(needs.chart-images.outputs.images) }}
    steps:
      - uses: aquasecurity/trivy-action@ed142fd0673e97e23eac54620cfb913e5ce36c25 # v0.36.0
        with:
          version: v0.70.0
          image-ref: ${{ matrix.image }}
          scanners: vuln
          severity: HIGH,CRITICAL
          ignore-unfixed: true
          exit-code: "1"

  guards:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version-file: go.mod}
      - run: sudo apt-get update && sudo apt-get install -y valkey-server
      - run: go run ./internal/dev/guardcheck

  splunk:
    # Splunk's licence and General Terms are for the repository's owner to accept.
    if: vars.ACCEPT_SPLUNK_LICENSE == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      TEST_SPLUNK_CONTAINER: splunk
      TEST_SPLUNK_PASSWORD: for-this-job-only
      TEST_SPLUNK_HEC_TOKEN: 00000000-0000-4000-8000-000000000000
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./.github/actions/cluster
      - name: Start Splunk with the app and its index
        run: |
          cat >deploy/splunk/f5xc_waap_mcp/default/indexes.conf <<'EOF'
          [f5xc_waap_mcp]
          homePath = $SPLUNK_DB/f5xc_waap_mcp/db
          coldPath = $SPLUNK_DB/f5xc_waap_mcp/colddb
          thawedPath = $SPLUNK_DB/f5xc_waap_mcp/thaweddb
          EOF
          tar -czf app.tgz -C deploy/splunk f5xc_waap_mcp
          docker run --detach --name "$TEST_SPLUNK_CONTAINER" -v "$PWD/app.tgz:/mnt/app.tgz:ro" \
            -p "$TEST_HOST_ADDRESS:8088:8088" -p "$TEST_HOST_ADDRESS:9997:9997" \
            -e SPLUNK_START_ARGS=--accept-license -e SPLUNK_GENERAL_TERMS=--accept-sgt-current-at-splunk-com \
            -e "SPLUNK_PASSWORD=$TEST_SPLUNK_PASSWORD" -e SPLUNK_APPS_URL=/mnt/app.tgz \
            -e "SPLUNK_HEC_TOKEN=$TEST_SPLUNK_HEC_TOKEN" -e SPLUNK_HEC_SSL=false \
            docker.io/splunk/splunk:10.4.0
          until [[ $(docker inspect --format '{{.State.Health.Status}}' "$TEST_SPLUNK_CONTAINER") == healthy ]]; do sleep 5; done
        timeout-minutes: 15
      - run: go -C deploy/test test -v -timeout 25m ./splunk
