package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A table is text in aligned columns. No cell can move the cursor or start a row.
type table struct{ *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = sanitize.Text(cell, sanitize.MaxText)
	}
	_, _ = fmt.Fprintln(t, strings.Join(cells, "\t")) // Flush reports a failure
}

// paragraph adds a row of three cells. The third, text, wraps onto further rows.
func (t table) paragraph(first, second, text string) {
	const width = 70
	for _, line := range prose.Wrap(text, "", "  ", width) {
		t.row(first, second, strings.TrimPrefix(line, " "))
		first = ""
		second = ""
	}
}
