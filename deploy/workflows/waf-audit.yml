# A sample GitHub workflow that checks your WAF every morning. Copy it to .github/workflows
# in a private repository: its reports say where you are exposed. docs/COMMANDS.md has the steps.
name: WAF audit

on:
  schedule:
    - cron: "17 6 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  F5XC_TENANT: acme
  F5XC_ALLOWED_NAMESPACES: prod,shared
  # For a service credential with a read-only role. Remove it if the token is a person's.
  F5XC_MCP_ALLOW_SERVICE_CREDENTIALS: "true"

jobs:
  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}

      - name: Install
        id: install
        env:
          # The git URL of your copy of f5xc-waap-mcp, and the commit or tag to build.
          SOURCE: ${{ vars.F5XC_MCP_SOURCE }}
          REVISION: ${{ vars.F5XC_MCP_REVISION }}
          GOBIN: ${{ runner.temp }}/bin
        working-directory: ${{ runner.temp }}
        run: |
          git clone --quiet "${SOURCE:?}" f5xc-waap-mcp
          git -C f5xc-waap-mcp checkout --quiet "${REVISION:?}"
          go -C f5xc-waap-mcp install ./cmd/f5xc-waap-mcp
          echo "$GOBIN" >>"$GITHUB_PATH"

      - name: Fail on a new high or critical finding
        env:
          F5XC_API_TOKEN: ${{ secrets.F5XC_API_TOKEN }}
        run: f5xc-waap-mcp audit --fail-on high --baseline waf-baseline.json

      - name: Fail unless the guarantees hold
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        env:
          F5XC_API_TOKEN: ${{ secrets.F5XC_API_TOKEN }}
        run: f5xc-waap-mcp verify guarantees.yaml

      # This fails on an incomplete audit, whose upload would close the alerts of what was not read.
      - name: Write the reports
        id: reports
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        env:
          F5XC_API_TOKEN: ${{ secrets.F5XC_API_TOKEN }}
        run: |
          f5xc-waap-mcp audit --format html >posture.html
          f5xc-waap-mcp audit --format sarif >posture.sarif

      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        with: {name: waf-posture, path: posture.html, retention-days: 30}

      # Needs code scanning on the repository.
      - name: Upload the findings
        if: ${{ !cancelled() && steps.reports.outcome == 'success' }}
        env:
          GH_TOKEN: ${{ github.token }}
          CATEGORY: waf
        run: |
          jq -c '.runs[0].automationDetails.id = env.CATEGORY + "/"' posture.sarif >upload.sarif
          gzip upload.sarif
          base64 --wrap=0 upload.sarif.gz >upload.txt
          gh api "repos/$GITHUB_REPOSITORY/code-scanning/sarifs" -f "commit_sha=$GITHUB_SHA" -f "ref=$GITHUB_REF" -F sarif=@upload.txt
