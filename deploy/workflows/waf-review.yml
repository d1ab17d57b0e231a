# A sample GitHub workflow that reviews each pull request to your Terraform code, posts the
# review as a comment, and fails on high risk. Copy it to .github/workflows in a private
# repository: a review says where you are exposed. docs/TERRAFORM.md has the steps.
name: WAF review

on:
  pull_request:
    paths: ["**.tf", "**.tfvars"]

permissions:
  contents: read

env:
  F5XC_TENANT: acme
  F5XC_ALLOWED_NAMESPACES: prod,shared
  # For a service credential with a read-only role. Remove it if the token is a person's.
  F5XC_MCP_ALLOW_SERVICE_CREDENTIALS: "true"

jobs:
  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}

      - name: Install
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

      # Replace this with your own steps, which install Terraform and give it its credentials.
      # Both files hold secrets in clear, so never upload them.
      - name: Plan
        run: |
          terraform init -input=false
          terraform plan -input=false -out="$RUNNER_TEMP/plan.bin"
          terraform show -json "$RUNNER_TEMP/plan.bin" >"$RUNNER_TEMP/plan.json"

      - name: Review, and fail on high risk
        env:
          F5XC_API_TOKEN: ${{ secrets.F5XC_API_TOKEN }}
        run: f5xc-waap-mcp review "$RUNNER_TEMP/plan.json" --format markdown --fail-on high >"$RUNNER_TEMP/review.md"

      - name: Post the review
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          if [ -s "$RUNNER_TEMP/review.md" ]; then
            gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file "$RUNNER_TEMP/review.md"
          fi
