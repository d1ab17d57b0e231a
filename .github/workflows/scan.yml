# Builds the images and fails on a known vulnerability. A release pushes these very images.
name: Scan

on:
  workflow_call:
    inputs:
      version: {type: string, default: dev}

permissions:
  contents: read

jobs:
  govulncheck:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version-file: go.mod}
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      matrix:
        arch: [amd64, arm64]
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: docker/setup-buildx-action@bb05f3f5519dd87d3ba754cc423b652a5edd6d2c # v4.2.0
      - uses: docker/build-push-action@53b7df96c91f9c12dcc8a07bcb9ccacbed38856a # v7.3.0
        with:
          context: .
          platforms: linux/${{ matrix.arch }}
          build-args: VERSION=${{ inputs.version }}
          tags: f5xc-waap-mcp:${{ matrix.arch }}
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            org.opencontainers.image.revision=${{ github.sha }}
            org.opencontainers.image.version=${{ inputs.version }}
          provenance: false
          outputs: type=docker,dest=image-${{ matrix.arch }}.tar
      - uses: aquasecurity/trivy-action@ed142fd0673e97e23eac54620cfb913e5ce36c25 # v0.36.0
        with:
          version: v0.70.0
          input: image-${{ matrix.arch }}.tar
          severity: HIGH,CRITICAL
          ignore-unfixed: true
          exit-code: "1"
      # The action leaves its settings in the environment; the flags here override them.
      - name: Write the SBOM
        run: trivy image --input "image-$ARCH.tar" --format cyclonedx --exit-code 0 --output "sbom-$ARCH.cdx.json"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: image-${{ matrix.arch }}
          path: |
            image-*.tar
            sbom-*.cdx.json
          if-no-files-found: error
          retention-days: 7
