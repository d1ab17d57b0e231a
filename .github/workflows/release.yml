name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions:
  contents: read

defaults:
  run: {shell: bash}

jobs:
  ci:
    uses: ./.github/workflows/ci.yml
    with:
      version: ${{ github.ref_name }}

  binaries:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        # Nothing that an earlier run cached goes into a release.
        with: {go-version-file: go.mod, cache: false}
      - uses: goreleaser/goreleaser-action@f06c13b6b1a9625abc9e6e439d9c05a8f2190e94 # v7.2.3
        with: {version: v2.11.2, args: build}
      - run: sha256sum dist/*/f5xc-waap-mcp* >scanned.txt
      # Uploaded first, so that the scanner cannot alter what may be released.
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: scanned, path: scanned.txt, if-no-files-found: error, retention-days: 7}
      - uses: aquasecurity/trivy-action@ed142fd0673e97e23eac54620cfb913e5ce36c25 # v0.36.0
        with: {version: v0.70.0, scan-type: rootfs, scan-ref: dist, severity: "HIGH,CRITICAL", ignore-unfixed: true, exit-code: "1"}

  # The only job that can push. It starts after every scan has passed, and runs no scanner.
  # The build is reproducible, and packaging/scanned refuses a binary that differs from the scanned one.
  publish:
    needs: [ci, binaries]
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    permissions:
      actions: read
      attestations: write
      contents: write
      id-token: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version-file: go.mod, cache: false}
      - uses: azure/setup-helm@9bc31f4ebc9c6b171d7bfbaa5d006ae7abdb4310 # v5.0.1
        with: {version: v4.2.0}
      - uses: sigstore/cosign-installer@6f9f17788090df1f26f669e9d70d6ae9567deba6 # v4.1.2
      - uses: docker/login-action@dbcb813823bdd20940b903addbd779551569679f # v4.6.0
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Name the release
        run: |
          {
            echo "VERSION=${GITHUB_REF_NAME#v}"
            echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}"
            echo "CHARTS=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          } >>"$GITHUB_ENV"
      - name: Push and sign the scanned images
        id: image
        run: |
          digest_of() { docker buildx imagetools inspect --format '{{json .Manifest}}' "$1" | jq -er .digest; }
          gh run download "$GITHUB_RUN_ID" --name scanned --dir build
          mkdir build/assets
          for arch in amd64 arm64; do
            gh run download "$GITHUB_RUN_ID" --name "image-$arch" --dir build
            docker load --input "build/image-$arch.tar"
            docker tag "f5xc-waap-mcp:$arch" "$IMAGE:$VERSION-$arch"
            docker push "$IMAGE:$VERSION-$arch"
            cosign attest --yes --type cyclonedx --predicate "build/sbom-$arch.cdx.json" "$IMAGE@$(digest_of "$IMAGE:$VERSION-$arch")"
            cp "build/sbom-$arch.cdx.json" build/assets
          done
          docker buildx imagetools create --tag "$IMAGE:$VERSION" "$IMAGE:$VERSION"-{amd64,arm64}
          digest=$(digest_of "$IMAGE:$VERSION")
          cosign sign --yes --recursive "$IMAGE@$digest"
          echo "digest=$digest" >>"$GITHUB_OUTPUT"
      - name: Push and sign the chart, pinned to that image
        env:
          DIGEST: ${{ steps.image.outputs.digest }}
        run: |
          cp -R charts/f5xc-waap-mcp build/chart
          yq -i '.image.repository = strenv(IMAGE) | .image.digest = strenv(DIGEST)' build/chart/values.yaml
          helm package build/chart --version "$VERSION" --app-version "$VERSION" --destination build/assets
          helm push "build/assets/f5xc-waap-mcp-$VERSION.tgz" "oci://$CHARTS" 2>&1 | tee build/pushed
          cosign sign --yes "$CHARTS/f5xc-waap-mcp@$(awk '$1 == "Digest:" {print $2}' build/pushed)"
      - uses: goreleaser/goreleaser-action@f06c13b6b1a9625abc9e6e439d9c05a8f2190e94 # v7.2.3
        with: {version: v2.11.2, args: release}
        env:
          GITHUB_TOKEN: ${{ github.token }}
          HOMEBREW_TAP_TOKEN: ${{ secrets.HOMEBREW_TAP_TOKEN }}
          SCANNED_SUMS: build/scanned.txt
      - uses: actions/attest-build-provenance@0f67c3f4856b2e3261c31976d6725780e5e4c373 # v4.1.1
        with:
          subject-checksums: dist/checksums.txt
      - uses: actions/attest-build-provenance@0f67c3f4856b2e3261c31976d6725780e5e4c373 # v4.1.1
        with:
          subject-name: ${{ env.IMAGE }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
