package report

import (
	"bufio"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
)

// These are the parts of SARIF 2.1.0 that a report fills. A SARIF library would add its whole
// validator to the program, so only the test uses one, to check a report against the schema.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation   `json:"invocations"`
		Results     stream[sarifResult] `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID      string       `json:"id"`
		Short   sarifMessage `json:"shortDescription"`
		Full    sarifMessage `json:"fullDescription"`
		Help    sarifMessage `json:"help"`
		Default struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
		Properties struct {
			Tags  []string `json:"tags"`
			Score string   `json:"security-severity"`
		} `json:"properties"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifNotice `json:"toolExecutionNotifications"`
	}
	sarifNotice struct {
		Level   string       `json:"level"`
		Message sarifMessage `json:"message"`
	}
	sarifResult struct {
		RuleID        string            `json:"ruleId"`
		RuleIndex     int               `json:"ruleIndex"`
		Level         string            `json:"level"`
		Message       sarifMessage      `json:"message"`
		Locations     []sarifLocation   `json:"locations"`
		Fingerprints  map[string]string `json:"partialFingerprints"`
		BaselineState string            `json:"baselineState,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			File struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
		Logical []sarifPlace `json:"logicalLocations"`
	}
	sarifPlace struct {
		Kind string `json:"kind"`
		Name string `json:"fullyQualifiedName"`
	}
	sarifMessage struct {
		Text string `json:"text"`
	}
)

// sarifLevels has each severity's level, and a score that GitHub's code scanning shows as that severity.
var sarifLevels = map[posture.Severity]struct{ level, score string }{
	posture.Critical: {"error", "9.5"},
	posture.High:     {"error", "8.0"},
	posture.Medium:   {"warning", "5.5"},
	posture.Low:      {"note", "2.0"},
}

func (r *Report) sarif(w *bufio.Writer) error {
	checks := posture.Checks()
	var run sarifRun
	driver := sarifDriver{Name: tracing.Service, Version: r.Version}
	invocation := sarifInvocation{Successful: r.complete()}
	for _, check := range checks {
		driver.Rules = append(driver.Rules, sarifRuleOf(check))
	}
	for _, gap := range r.Incomplete {
		invocation.Notifications = append(invocation.Notifications, sarifNotice{"error", sarifMessage{describe(gap)}})
	}
	run.Tool.Driver = driver
	run.Invocations = []sarifInvocation{invocation}
	run.Results = func(yield func(sarifResult) bool) {
		for f := range r.findings() {
			ruleIndex := slices.IndexFunc(checks, func(c posture.Check) bool { return c.ID == f.ID })
			if !yield(r.sarifResult(f, ruleIndex)) {
				return
			}
		}
	}
	return writeJSON(w, sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}

func sarifRuleOf(check posture.Check) sarifRule {
	rating := sarifLevels[check.Severity]
	rule := sarifRule{ID: check.ID, Short: sarifMessage{check.Finds}, Full: sarifMessage{check.Finds + "."}, Help: sarifMessage{check.Fix}}
	rule.Default.Level = rating.level
	rule.Properties.Score = rating.score
	rule.Properties.Tags = []string{"security"}
	return rule
}

// sarifText keeps a tenant's words from being read as a link or a placeholder.
var sarifText = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func (r *Report) sarifResult(f finding, ruleIndex int) sarifResult {
	location := sarifLocation{Logical: []sarifPlace{{"resource", f.Evidence.String() + " " + f.Evidence.Path}}}
	// Code scanning shows only results that have a file, so the load balancer stands in for one.
	file := url.URL{Path: "f5xc/" + f.site()}
	location.Physical.File.URI = file.EscapedPath()
	location.Physical.Region.StartLine = 1
	result := sarifResult{
		RuleID: f.ID, RuleIndex: ruleIndex, Level: sarifLevels[f.Severity].level, Locations: []sarifLocation{location},
		Message:      sarifMessage{sarifText.Replace(f.site() + ": " + f.What + ". " + f.Fix)},
		Fingerprints: map[string]string{"primaryLocationLineHash": fmt.Sprintf("%x:%d", f.identity(), f.earlierDuplicates+1)},
	}
	switch {
	case f.InBaseline:
		result.BaselineState = "unchanged"
	case r.Baseline != nil:
		result.BaselineState = "new"
	}
	return result
}
