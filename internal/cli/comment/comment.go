// Package comment writes the review of a Terraform plan: as text for a terminal, as
// Markdown for a comment on a pull request, or as JSON.
//
// Text and Markdown have the same sections in the same order, which [sectionsOf] chooses.
// Every string of a report has been sanitised, so none holds a line break or a control character.
package comment

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/review"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
)

// A Format is a way to write a review.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
	JSON     Format = "json"
)

// Formats lists them all.
var Formats = []Format{Text, Markdown, JSON}

// Write writes a review in one format.
func Write(out io.Writer, report *review.Report, format Format) error {
	if format == JSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(report)
	}
	write := asText
	if format == Markdown {
		write = asMarkdown
	}
	_, err := io.WriteString(out, write(report))
	return err
}

// verdict is the first line of a review.
func verdict(report *review.Report) string {
	switch {
	case report.HighRisk():
		return "High risk"
	case len(report.Objects) == 0:
		return "No change to protection"
	}
	return "Standard risk"
}

// headline is the riskiest effect, or else why the plan is high risk. It may be empty.
func headline(report *review.Report) string {
	switch {
	case len(report.Summary) > 0:
		return report.Summary[0]
	case len(report.RiskReasons) > 0:
		return report.RiskReasons[0]
	}
	return ""
}

// A section is a heading with a list of sentences.
type section struct {
	heading string
	items   []terraform.Remark
}

// sectionsOf returns the sections that have something to say, the most urgent first.
func sectionsOf(report *review.Report) []section {
	var impact, otherEffects []string
	if report.Impact != nil {
		impact = []string{report.Impact.Summary}
	}
	if len(report.Summary) > 0 {
		otherEffects = report.Summary[1:]
	}
	sections := []section{
		{"Why it is high risk", plainItems(report.RiskReasons)},
		{"Impact on recent traffic", plainItems(impact)},
		{"Other effects", plainItems(otherEffects)},
		{"Changes made outside Terraform that it undoes", report.Wipes},
		{"Not reviewed", report.NotReviewed},
		{"Not judged", report.Unjudged},
		{"Warnings", report.Warnings},
	}
	return slices.DeleteFunc(sections, func(s section) bool { return len(s.items) == 0 })
}

func plainItems(sentences []string) []terraform.Remark {
	items := make([]terraform.Remark, len(sentences))
	for i, sentence := range sentences {
		items[i].Text = sentence
	}
	return items
}

// subject names the resource or argument that a remark is about, if any.
func subject(remark terraform.Remark) string {
	if remark.Argument == "" {
		return remark.Address
	}
	return remark.Address + "." + remark.Argument
}

// diffLines returns the changes of every object, in the manner of a unified diff.
func diffLines(report *review.Report) []string {
	var lines []string
	for _, changed := range report.Objects {
		target := strings.TrimSuffix(changed.ID(), "/")
		lines = append(lines, fmt.Sprintf("@@ %s %s: %s %s @@", changed.Action, changed.Address, changed.Kind, target))
		for _, change := range changed.Changes {
			lines = append(lines, changeLines(change)...)
		}
		if changed.SecretChanges {
			lines = append(lines, "! a masked value changes too")
		}
	}
	return lines
}

func changeLines(change diff.View) []string {
	place := change.Path
	if change.Position != "" {
		place += " (" + change.Position + ")"
	}
	var lines []string
	if change.Old != nil {
		lines = append(lines, fmt.Sprintf("- %s = %s", place, change.Old))
	}
	if change.New != nil {
		lines = append(lines, fmt.Sprintf("+ %s = %s", place, change.New))
	}
	if change.Op == diff.Move {
		lines = append(lines, "! "+place)
	}
	return lines
}

// tally returns the last line of a review, which accounts for every resource that Terraform changes.
func tally(report *review.Report) string {
	parts := []string{"Changed objects: " + fmt.Sprint(len(report.Objects)) + "."}
	if report.Unchanged > 0 {
		parts = append(parts, fmt.Sprintf("Already as planned: %s.", prose.Count(report.Unchanged, "resource")))
	}
	if report.Unrelated > 0 {
		parts = append(parts, fmt.Sprintf("No bearing on protection: %s.", prose.Count(report.Unrelated, "resource")))
	}
	if len(report.RiskCodes) > 0 {
		parts = append(parts, "Risk codes: "+strings.Join(report.RiskCodes, ", ")+".")
	}
	return strings.Join(parts, " ")
}
