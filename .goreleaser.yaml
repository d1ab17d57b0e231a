# A release's files. .github/workflows/release.yml runs this, and docs/RELEASING.md describes the result.
version: 2
project_name: f5xc-waap-mcp

before:
  hooks:
    - packaging/prepare {{ .Version }}

builds:
  - &build
    id: linux-amd64
    main: ./cmd/f5xc-waap-mcp
    targets: [linux_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/cli.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post:
        - packaging/scanned "{{ .Path }}"
        - packaging/bundle "{{ .Path }}" {{ .Version }} {{ .Os }} {{ .Arch }}
  - <<: *build
    id: others
    targets: [linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    skip: "{{ .IsSnapshot }}"

archives:
  - id: server
    wrap_in_directory: true
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/*
      - {src: build/THIRD_PARTY_LICENSES, strip_parent: true}
      # What the manual links to.
      - charts/**/*
      - deploy/splunk/**/*
      - deploy/values/*
      - deploy/workflows/*
      - .github/SECURITY.md
  - id: splunk-app
    meta: true
    name_template: splunk-app_{{ .Version }}
    files:
      - {src: deploy/splunk/f5xc_waap_mcp, dst: f5xc_waap_mcp}

checksum:
  name_template: checksums.txt
  # The bundles and server.json. The workflow adds the chart and the SBOMs.
  extra_files: &assets
    - glob: build/assets/*

signs:
  - cmd: cosign
    artifacts: checksum
    signature: ${artifact}.sigstore.json
    args: [sign-blob, --yes, "--bundle=${signature}", "${artifact}"]

homebrew_casks:
  - ids: [server]
    # The program is in the archive's top folder.
    custom_block: |
      arch arm: "arm64", intel: "amd64"
      os macos: "darwin", linux: "linux"
    binary: "f5xc-waap-mcp_#{version}_#{os}_#{arch}/f5xc-waap-mcp"
    description: MCP server for F5 Distributed Cloud WAAP
    homepage: https://github.com/f5xc-waap-mcp/f5xc-waap-mcp
    repository:
      owner: f5xc-waap-mcp
      name: homebrew-tap
      token: "{{ .Env.HOMEBREW_TAP_TOKEN }}"
    skip_upload: '{{ if isEnvSet "HOMEBREW_TAP_TOKEN" }}auto{{ else }}true{{ end }}'
    hooks:
      post:
        # The binary is not notarised, so macOS would refuse it. Homebrew has checked its hash.
        install: |
          system_command "/usr/bin/xattr", args: ["-dr", "com.apple.quarantine", staged_path] if OS.mac?

changelog:
  use: github-native

release:
  prerelease: auto
  extra_files: *assets
