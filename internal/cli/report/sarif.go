package report

import (
	"bufio"
	"fmt"
	"net/url"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
)

// sarifLevels also has the scores from which code scanning takes the same four severities.
var sarifLevels = map[posture.Severity]struct{ level, score string }{
	posture.Critical: {"error", "9.5"},
	posture.High:     {"error", "8.0"},
	posture.Medium:   {"warning", "5.5"},
	posture.Low:      {"note", "2.0"},
}

// A sarifLog stands in for [sarif.Report], whose Validate method would link text/template.
// The linker could then drop no unused method, and the program would nearly double.
type sarifLog struct {
	Schema  string       `json:"$schema"`
	Version string       `json:"version"`
	Runs    []*sarif.Run `json:"runs"`
}

func (r *Report) sarif(w *bufio.Writer) error {
	checks := posture.Checks()
	driver := sarif.NewToolComponent().WithName(telemetry.Service).WithVersion(r.Version)
	for _, check := range checks {
		driver.AddRule(sarifRule(check))
	}
	invocation := sarif.NewInvocation().WithExecutionSuccessful(r.complete())
	for _, gap := range r.Incomplete {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel("error").WithMessage(sarif.NewTextMessage(describe(gap))))
	}
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(driver)).AddInvocation(invocation)
	log := sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []*sarif.Run{run}}

	var results stream[*sarif.Result] = func(yield func(*sarif.Result) bool) {
		for f := range r.findings() {
			rule := slices.IndexFunc(checks, func(c posture.Check) bool { return c.ID == f.ID })
			if !yield(r.sarifResult(f).WithRuleIndex(rule)) {
				return
			}
		}
	}
	// The results take the place of the run's empty list as it is written.
	return writeJSON(w, log, jsonv2.WithMarshalers(jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, _ []*sarif.Result) error {
		return results.MarshalJSONTo(enc)
	})))
}

func sarifRule(check posture.Check) *sarif.ReportingDescriptor {
	rating := sarifLevels[check.Severity]
	return sarif.NewRule(check.ID).WithDescription(check.Finds).
		WithFullDescription(sarif.NewMultiformatMessageString().WithText(check.Finds + ".")).
		WithHelp(sarif.NewMultiformatMessageString().WithText(check.Fix)).
		WithDefaultConfiguration(sarif.NewReportingConfiguration().WithEnabled(true).WithLevel(rating.level)).
		WithProperties(sarif.NewPropertyBag().WithTags([]string{"security"}).Add("security-severity", rating.score))
}

// sarifText keeps a tenant's words from being read as a link or a placeholder.
var sarifText = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func (r *Report) sarifResult(f finding) *sarif.Result {
	// Code scanning shows only results that have a file, so the load balancer stands in for one.
	file := url.URL{Path: "f5xc/" + f.site()}
	location := sarif.NewLocationWithPhysicalLocation(sarif.NewPhysicalLocation().
		WithArtifactLocation(sarif.NewSimpleArtifactLocation(file.EscapedPath())).WithRegion(sarif.NewSimpleRegion(1, 1))).
		AddLogicalLocation(sarif.NewLogicalLocation().WithKind("resource").WithFullyQualifiedName(f.Evidence.String() + " " + f.Evidence.Path))
	result := sarif.NewRuleResult(f.ID).WithLevel(sarifLevels[f.Severity].level).AddLocation(location).
		WithMessage(sarif.NewTextMessage(sarifText.Replace(f.site() + ": " + f.What + ". " + f.Fix))).
		WithPartialFingerprints(map[string]string{"primaryLocationLineHash": fmt.Sprintf("%x:%d", f.identity(), f.twins+1)})
	switch {
	case f.InBaseline:
		return result.WithBaselineState("unchanged")
	case r.Baseline != nil:
		return result.WithBaselineState("new")
	}
	return result
}
