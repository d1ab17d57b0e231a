package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/doctor"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

func (p Process) probeCommand() *cobra.Command {
	format := "table"
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Find out, by reading, whether XC behaves on your tenant as this server assumes",
		Long: `Tests each assumption about XC that reading can test, and reports it as confirmed, refuted or no data.
It writes nothing. Its output holds no name, address or value, so it can go into a bug report.
Exits with 1 if an assumption is refuted, or if there was no data for any.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return p.inSession(cmd.Context(), func(ctx context.Context, s session) error { return probe(ctx, s, format) })
		},
	}
	choiceFlag(cmd, &format, "format", "the report's format", []string{"table", "json"})
	return cmd
}

func probe(ctx context.Context, s session, format string) error {
	results, err := s.Probe(ctx, s.Local())
	if err != nil {
		return withCause(err)
	}
	write := writeProbeTable
	if format == "json" {
		write = writeProbeJSON
	}
	if err := write(s.stdout, results); err != nil {
		return err
	}
	refuted := len(withVerdict(results, doctor.Refuted))
	if refuted > 0 {
		return fmt.Errorf("%s refuted; please report that, with the output of probe --format json", prose.Count(refuted, "case"))
	}
	if len(withVerdict(results, doctor.Confirmed)) == 0 {
		return errors.New("nothing could be settled; run check, and allow a namespace whose load balancers have traffic")
	}
	return nil
}

func withVerdict(results []doctor.Result, verdict doctor.Verdict) []doctor.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r doctor.Result) bool { return r.Verdict != verdict })
}

func writeProbeJSON(w io.Writer, results []doctor.Result) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(struct {
		Version int             `json:"version"`
		Program string          `json:"program"`
		Results []doctor.Result `json:"results"`
	}{Version: 1, Program: Version(), Results: results})
}

func writeProbeTable(w io.Writer, results []doctor.Result) error {
	out := newTable(w)
	for _, a := range doctor.Assumptions() {
		cases := slices.DeleteFunc(slices.Clone(results), func(r doctor.Result) bool { return r.Assumption != a.ID })
		confirmed := withVerdict(cases, doctor.Confirmed)
		refuted := withVerdict(cases, doctor.Refuted)
		switch {
		case len(refuted) > 0:
			out.paragraph("REFUTED", a.ID, a.Claim)
			writeCases(out, "Refuted", refuted)
			out.paragraph("", "", "What follows: "+a.IfWrong)
		case len(confirmed) == 0:
			out.paragraph("no data", a.ID, a.Claim)
		case len(cases) == 1:
			out.paragraph("confirmed", a.ID, a.Claim+": "+cases[0].Evidence)
		default:
			out.paragraph("confirmed", a.ID, fmt.Sprintf("%s (%d of %d cases)", a.Claim, len(confirmed), len(cases)))
		}
		writeCases(out, "No data", withVerdict(cases, doctor.NoData))
	}
	out.row()
	confirmed := len(withVerdict(results, doctor.Confirmed))
	refuted := len(withVerdict(results, doctor.Refuted))
	noData := len(withVerdict(results, doctor.NoData))
	out.row(fmt.Sprintf("Of %d cases, %d confirmed, %d refuted and %d with no data.", len(results), confirmed, refuted, noData))
	return out.Flush()
}

// writeCases lists some results under a verdict. Consecutive ones with the same log and
// evidence share a paragraph.
func writeCases(out table, verdict string, results []doctor.Result) {
	for len(results) > 0 {
		first := results[0]
		var cases []string
		for _, r := range results {
			if r.Log != first.Log || r.Evidence != first.Evidence {
				break
			}
			cases = append(cases, r.Case)
		}
		results = results[len(cases):]
		label := verdict
		if names := strings.Join(cases, ", "); names != "" {
			label += " for " + names
		}
		if first.Log != "" {
			label += " in " + first.Log
		}
		out.paragraph("", "", label+": "+first.Evidence)
	}
}
