package review

import (
	"encoding/json"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// FormatVersion is the version of a [Report] as JSON.
const FormatVersion = 1

// NotReviewedCode is the risk code for a resource that could not be compared with the tenant.
const NotReviewedCode = "not_reviewed"

// A Report is the review of one Terraform plan. Its first members are those of a plan
// that this server drafts, and mean the same.
type Report struct {
	FormatVersion int `json:"format_version"`
	// Risk is "standard" or "high".
	Risk string `json:"risk"`
	// Summary has a sentence for each effect, the riskiest first.
	Summary     []string `json:"summary"`
	RiskCodes   []string `json:"risk_codes"`
	RiskReasons []string `json:"risk_reasons"`
	// Impact is nil if no object changes.
	Impact *plan.Impact `json:"impact"`

	// Wipes are the changes made outside Terraform that the apply would undo.
	Wipes []terraform.Remark `json:"wipes"`
	// Unjudged are the resources and values that could not be judged.
	Unjudged []terraform.Remark `json:"unjudged"`
	// NotReviewed are the resources that could not be compared with the tenant.
	NotReviewed []terraform.Remark `json:"not_reviewed"`
	Warnings    []terraform.Remark `json:"warnings"`

	// Objects are those that the apply changes.
	Objects []Object `json:"objects"`
	// Unchanged counts the resources that Terraform sends, though the tenant is already as they say.
	Unchanged int `json:"unchanged_resources"`
	// Unrelated counts the changed resources that have no bearing on protection.
	Unrelated int `json:"unrelated_resources"`
}

// An Object is how the apply changes one object of the tenant.
type Object struct {
	Address string           `json:"address"`
	Action  terraform.Action `json:"action"`
	object.Ref
	// Changes is the diff, with secrets masked. A destroyed object has none.
	Changes []diff.View `json:"changes"`
	// SecretChanges says that a masked value changes too, which Changes cannot show.
	SecretChanges bool `json:"secret_changes,omitempty"`
}

// HighRisk reports whether the apply lowers protection, hits ordinary clients, or cannot be shown not to.
func (r *Report) HighRisk() bool {
	return len(r.RiskCodes) > 0
}

// mask passes every text that can hold a value of the plan file through a masker.
// Codes and statuses stay, since programs act on them.
func (r *Report) mask(masker func(string) string) {
	maskEach := func(texts []string) {
		for i, text := range texts {
			texts[i] = masker(text)
		}
	}
	maskEach(r.Summary)
	maskEach(r.RiskReasons)
	for _, remarks := range [][]terraform.Remark{r.Wipes, r.Unjudged, r.NotReviewed, r.Warnings} {
		for i := range remarks {
			remarks[i].Text = masker(remarks[i].Text)
		}
	}
	for i := range r.Objects {
		r.Objects[i].mask(masker)
	}
	if r.Impact == nil {
		return
	}
	r.Impact.Summary = masker(r.Impact.Summary)
	maskEach(r.Impact.Missing)
	maskEach(r.Impact.LoadBalancers)
	for _, clients := range [][]plan.FlippedClient{r.Impact.Stopped.Top, r.Impact.Freed.Top} {
		for i := range clients {
			clients[i].IP = masker(clients[i].IP)
		}
	}
}

func (o *Object) mask(masker func(string) string) {
	o.Namespace = masker(o.Namespace)
	o.Name = masker(o.Name)
	for i := range o.Changes {
		change := &o.Changes[i]
		change.Path = masker(change.Path)
		change.Position = masker(change.Position)
		change.Old = maskJSON(change.Old, masker)
		change.New = maskJSON(change.New, masker)
	}
}

func maskJSON(text json.RawMessage, masker func(string) string) json.RawMessage {
	var tree any
	if object.Decode(text, &tree) != nil {
		return nil // the change has no value on this side
	}
	return object.Encode(maskTree(tree, masker))
}

func maskTree(tree any, masker func(string) string) any {
	switch tree := tree.(type) {
	case object.Doc:
		masked := object.Doc{}
		for name, member := range tree {
			masked[masker(name)] = maskTree(member, masker)
		}
		return masked
	case []any:
		for i, item := range tree {
			tree[i] = maskTree(item, masker)
		}
	case string:
		return masker(tree)
	case json.Number:
		masked := masker(tree.String())
		if masked != tree.String() {
			return masked
		}
	}
	return tree
}
