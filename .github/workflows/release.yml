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
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        # Nothing that an earlier run cached goes into a release.
        with: {go-version-file: go.mod, cache: false}
      - name: Build
        run: |
          mkdir dist
          for platform in {linux,darwin,windows}_{amd64,arm64}; do
            name=f5xc-waap-mcp_${GITHUB_REF_NAME#v}_$platform
            CGO_ENABLED=0 GOOS=${platform%_*} GOARCH=${platform#*_} go build -trimpath -o "build/$name/" \
              -ldflags "-s -w -X github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/cli.version=$GITHUB_REF_NAME" ./cmd/f5xc-waap-mcp
            cp LICENSE README.md "build/$name"
            case $platform in
              windows_*) (cd build && zip -r "../dist/$name.zip" "$name") ;;
              *) tar -czf "dist/$name.tar.gz" -C build "$name" ;;
            esac
          done
          tar -czf "dist/splunk-app_${GITHUB_REF_NAME#v}.tar.gz" -C deploy/splunk f5xc_waap_mcp
      # Uploaded first, so that the scanner cannot alter what is released.
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: binaries, path: dist, if-no-files-found: error, retention-days: 7}
      - uses: aquasecurity/trivy-action@ed142fd0673e97e23eac54620cfb913e5ce36c25 # v0.36.0
        with: {version: v0.70.0, scan-type: rootfs, scan-ref: build, severity: "HIGH,CRITICAL", ignore-unfixed: true, exit-code: "1"}

  # The only job that can push. It starts after every scan has passed, and compiles nothing.
  publish:
    needs: [ci, binaries]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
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
        with: {persist-credentials: false}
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
          gh run download "$GITHUB_RUN_ID" --name binaries --dir dist
          for arch in amd64 arm64; do
            gh run download "$GITHUB_RUN_ID" --name "image-$arch" --dir "$arch"
            docker load --input "$arch/image-$arch.tar"
            docker tag "f5xc-waap-mcp:$arch" "$IMAGE:$VERSION-$arch"
            docker push "$IMAGE:$VERSION-$arch"
            cosign attest --yes --type cyclonedx --predicate "$arch/sbom-$arch.cdx.json" "$IMAGE@$(digest_of "$IMAGE:$VERSION-$arch")"
            cp "$arch/sbom-$arch.cdx.json" dist
          done
          docker buildx imagetools create --tag "$IMAGE:$VERSION" "$IMAGE:$VERSION"-{amd64,arm64}
          digest=$(digest_of "$IMAGE:$VERSION")
          cosign sign --yes --recursive "$IMAGE@$digest"
          echo "digest=$digest" >>"$GITHUB_OUTPUT"
      - name: Push and sign the chart, pinned to that image
        env:
          DIGEST: ${{ steps.image.outputs.digest }}
        run: |
          yq -i '.image.repository = strenv(IMAGE) | .image.digest = strenv(DIGEST)' charts/f5xc-waap-mcp/values.yaml
          helm package charts/f5xc-waap-mcp --version "$VERSION" --app-version "$VERSION" --destination dist
          helm push "dist/f5xc-waap-mcp-$VERSION.tgz" "oci://$CHARTS" 2>&1 | tee pushed
          cosign sign --yes "$CHARTS/f5xc-waap-mcp@$(awk '$1 == "Digest:" {print $2}' pushed)"
      - name: Sign the files
        working-directory: dist
        run: |
          sha256sum -- * >../checksums.txt && mv ../checksums.txt .
          cosign sign-blob --yes --bundle checksums.txt.sigstore.json checksums.txt
      - uses: actions/attest-build-provenance@0f67c3f4856b2e3261c31976d6725780e5e4c373 # v4.1.1
        with:
          subject-checksums: dist/checksums.txt
      - uses: actions/attest-build-provenance@0f67c3f4856b2e3261c31976d6725780e5e4c373 # v4.1.1
        with:
          subject-name: ${{ env.IMAGE }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
      - name: Publish
        env:
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE" dist/*
