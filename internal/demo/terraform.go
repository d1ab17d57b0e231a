package demo

import (
	"context"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/cli/comment"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
)

// pullRequestPlan is a Terraform plan that adds a network to a deny list. Its author does
// not know that the shop's customers are in that network, nor that someone added
// 203.0.113.200 to the list in the console.
const pullRequestPlan = `{"format_version": "1.2", "resource_changes": [{
  "address": "volterra_ip_prefix_set.bad_actors", "mode": "managed", "type": "volterra_ip_prefix_set", "name": "bad_actors",
  "change": {
    "actions": ["update"],
    "before": {"name": "bad-actors", "namespace": "prod", "description": "Known abusers",
      "ipv6_prefixes": [{"ipv6_prefix": "2001:db8:bad::/48", "description": "Scanner"}], "ipv4_prefixes": [
      {"ipv4_prefix": "203.0.113.128/28", "description": "Credential stuffing"}
    ]},
    "after": {"name": "bad-actors", "namespace": "prod", "description": "Known abusers",
      "ipv6_prefixes": [{"ipv6_prefix": "2001:db8:bad::/48", "description": "Scanner"}], "ipv4_prefixes": [
      {"ipv4_prefix": "203.0.113.128/28", "description": "Credential stuffing"},
      {"ipv4_prefix": "198.51.100.0/24", "description": "Scrapers"}
    ]}
  }
}]}`

func (t *tour) reviewTerraform(ctx context.Context) error {
	t.say("\n# A pull request adds a network to a deny list in Terraform. What would its apply do?")
	t.say("$ f5xc-waap-mcp review plan.json")
	planned, err := terraform.Read(strings.NewReader(pullRequestPlan))
	if err != nil {
		return err
	}
	report, err := t.service.Review(ctx, t.service.Local(), planned)
	if err != nil {
		return err
	}
	return comment.Write(t.out, report, comment.Text)
}
