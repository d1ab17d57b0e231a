package edit_test

import (
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

//proves:keep-policy exclusions: An inline rule never detaches an exclusion policy
func TestAnInlineRuleIsRefusedBesideAPolicy(t *testing.T) {
	rule, err := edit.NewRule(object.Doc{"waf_skip_processing": object.Doc{}}, "", time.Time{}, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	spec := object.Doc{"waf_exclusion": object.Doc{"waf_exclusion_policy": object.Doc{"name": "common"}}}
	d := edit.Start(object.Form{Ref: object.Ref{Kind: catalog.HTTPLoadBalancer}, Doc: object.Doc{"spec": spec}}, time.Now())
	if err := edit.Exclude(rule, edit.DraftList{Draft: d, List: rules.InlineExclusions}); !fault.Is(err, fault.Conflict) {
		t.Errorf("got %v, and %s", err, object.Encode(d.After))
	}
}
