// Package review gives a Terraform plan the review that this server's own plans get.
//
// It turns each resource into a draft, which is the object as the tenant holds it now
// and as the apply would leave it, and hands the drafts to [risk.Assess]. It compares
// with the tenant, never with Terraform's state, so the drafts include what the apply
// would wipe: the changes that were made outside Terraform. It only reads.
package review

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// Terraform reviews a plan against the tenant as it is. What it cannot read or judge is
// part of the report, and makes it high risk.
func Terraform(ctx context.Context, view *tenant.View, planned *terraform.Plan, guarantees guarantee.File) *Report {
	r := &reviewer{secrets: planned.Secrets, report: newReport(planned)}
	for i, current := range readCurrent(ctx, view, planned.Changes) {
		r.compare(planned.Changes[i], current)
	}
	var assessment plan.Assessment
	if len(r.drafts) > 0 {
		assessment = risk.Assess(ctx, risk.Change{View: view, Drafts: r.drafts, Guarantees: guarantees, OwnRecords: noOwnRecords})
	}
	r.conclude(assessment)
	for _, gap := range view.Incomplete() {
		r.warn(wholePlan, "In %s, %s could not be read (%s).", gap.Namespace, gap.What, gap.Reason)
	}
	r.report.mask(planned.Secrets.Masker())
	return r.report
}

// noOwnRecords makes every rule that the apply removes someone else's. The pipeline that
// runs a review is not the person who blocked a client.
func noOwnRecords(plan.RecordQuery) iter.Seq[*plan.Record] {
	return slices.Values([]*plan.Record(nil))
}

// A reviewer builds one report.
type reviewer struct {
	report  *Report
	drafts  []plan.Draft
	secrets *terraform.Secrets
}

func newReport(planned *terraform.Plan) *Report {
	report := &Report{
		FormatVersion: FormatVersion,
		Summary:       []string{},
		Wipes:         []terraform.Remark{},
		Unjudged:      append([]terraform.Remark{}, planned.Unjudged...),
		NotReviewed:   []terraform.Remark{},
		Warnings:      []terraform.Remark{},
		Objects:       []Object{},
		Unrelated:     planned.Unrelated,
	}
	if planned.Deferred > 0 {
		text := fmt.Sprintf("Terraform has put off %s until a later plan, which needs its own review.", prose.Count(planned.Deferred, "change"))
		report.Warnings = append(report.Warnings, terraform.Remark{Text: text})
	}
	return report
}

// wholePlan is the address of a warning that is about no one resource.
const wholePlan = ""

func (r *reviewer) warn(address, format string, args ...any) {
	r.report.Warnings = append(r.report.Warnings, terraform.Remark{Address: address, Text: fmt.Sprintf(format, args...)})
}

// compare adds the draft for one object, unless the apply leaves it as it is.
func (r *reviewer) compare(change terraform.Change, current currentObject) {
	why := whyNotComparable(change, current)
	if why != "" {
		text := fmt.Sprintf("%s was not compared with the tenant: %s.", describe(change.Target), why)
		r.report.NotReviewed = append(r.report.NotReviewed, terraform.Remark{Address: change.Address, Text: text})
		return
	}
	r.secrets.AddMasked(change.Target.Kind, current.doc)
	r.report.Warnings = append(r.report.Warnings, change.Warnings...)
	r.report.Unjudged = append(r.report.Unjudged, change.Unjudged...)
	r.warnOfSurprises(change, current)
	if change.ReplacesSecret() {
		r.warn(change.Address, "It changes a secret, such as a private key or a header's value. That is not shown or judged.")
	}

	stored := change.Stored(current.doc)
	createsOrDeletes := (stored == nil) != (current.doc == nil)
	if !createsOrDeletes && object.Equal(stored, current.doc) {
		if len(change.Unjudged) == 0 && !change.ReplacesSecret() {
			r.report.Unchanged++
		}
		return
	}
	r.drafts = append(r.drafts, plan.Draft{Base: object.Form{Ref: change.Target, Doc: current.doc}, After: stored})
	r.report.Objects = append(r.report.Objects, changedObject(change, current.doc, stored))
	r.report.Wipes = append(r.report.Wipes, wipes(change, current.doc, stored)...)
}

// whyNotComparable returns "" if a change can be compared with the current object.
func whyNotComparable(change terraform.Change, current currentObject) string {
	switch {
	case current.err != nil:
		return fault.From(current.err).What
	case current.doc == nil && change.Action != terraform.Create && !change.NameUnknown:
		// Terraform has just read the object, so this is a sign that it read somewhere else.
		return "it does not exist there, so the plan is out of date or was made for another tenant"
	}
	return ""
}

// warnOfSurprises says where the tenant is not as the plan expects.
func (r *reviewer) warnOfSurprises(change terraform.Change, current currentObject) {
	switch {
	case change.NameUnknown:
		r.warn(change.Address, "Its name is not known until the apply, so this review calls it %s.", change.Target.Name)
	case change.Action == terraform.Create && current.doc != nil && !current.alwaysExists:
		r.warn(change.Address, "%s exists already, so XC will refuse to create it. It is judged as if it were imported and updated.", describe(change.Target))
	}
}

// conclude gives the verdict, from the assessment and from what was left out of it.
func (r *reviewer) conclude(assessment plan.Assessment) {
	report := r.report
	if len(report.NotReviewed) > 0 {
		text := fmt.Sprintf("%s could not be reviewed.", prose.Count(len(report.NotReviewed), "resource"))
		assessment.Risks = append(assessment.Risks, plan.Risk{Code: NotReviewedCode, Text: text})
	}
	if len(report.Unjudged) > 0 {
		text := fmt.Sprintf("%s cannot be judged.", prose.Count(len(report.Unjudged), "value"))
		assessment.Risks = append(assessment.Risks, plan.Risk{Code: rules.UnjudgedChange, Text: text})
	}
	leavesOutSome := len(report.NotReviewed)+len(report.Unjudged) > 0
	if leavesOutSome && assessment.Impact != nil && assessment.Impact.Status == plan.Measured {
		const missing = "part of the plan was not judged"
		assessment.Impact.Status = plan.Partial
		assessment.Impact.Missing = append(assessment.Impact.Missing, missing)
		assessment.Impact.Summary += " These figures leave out the part of the plan that was not judged."
	}

	var assessed plan.Plan
	assessed.AddAssessment(assessment)
	report.Risk = assessed.Risk()
	report.RiskCodes = assessed.RiskCodes()
	report.RiskReasons = assessed.Reasons()
	report.Impact = assessed.Impact
	report.Summary = append(report.Summary, assessed.Summary...)
	for _, warning := range assessed.Warnings {
		r.warn(wholePlan, "%s", warning)
	}
}

func changedObject(change terraform.Change, current, stored object.Doc) Object {
	changed := Object{Address: change.Address, Action: change.Action, Ref: change.Target, Changes: []diff.View{}}
	if stored == nil {
		return changed
	}
	visible := maskedDiff(change.Target, current, stored)
	changed.Changes = diff.Views(visible)
	changed.SecretChanges = len(diff.Compute(current, stored)) > len(visible)
	return changed
}

func maskedDiff(target object.Ref, before, after object.Doc) []diff.Change {
	before = object.Clone(before)
	after = object.Clone(after)
	sanitize.Object(target.Kind, before)
	sanitize.Object(target.Kind, after)
	return diff.Compute(before, after)
}

func describe(target object.Ref) string {
	if target.Name == "" {
		return "the active service policies of " + target.Namespace
	}
	return target.String()
}
