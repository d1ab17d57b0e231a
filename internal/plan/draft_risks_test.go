package plan_test

import (
	"slices"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestARiskOutlastsItsDraftThatChangesNothing(t *testing.T) {
	t.Parallel()
	draft := func(name, mode string) plan.Draft {
		ref := object.Ref{Kind: catalog.AppFirewall, Namespace: "prod", Name: name}
		before := object.Doc{"spec": object.Doc{"monitoring": object.Doc{}}}
		return plan.Draft{Base: object.Form{Ref: ref, Doc: before}, After: object.Doc{"spec": object.Doc{mode: object.Doc{}}}}
	}
	unchanged := draft("a", "monitoring")
	unchanged.Risks = []plan.Risk{{Code: "excludes_unclear", Text: "It excludes what is unclear."}}

	merged := plan.Batch{Drafts: []plan.Draft{unchanged, draft("b", "blocking")}}.Merged()
	if got := plan.RisksOf(merged); len(merged) != 1 || !slices.Equal(got, unchanged.Risks) {
		t.Errorf("%d drafts with risks %v, want 1 with %v", len(merged), got, unchanged.Risks)
	}
}
