package tools

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

const (
	// maxOwnRows is the most sites that get a row each. Above it, sites with the same answer share one.
	maxOwnRows = 10
	// maxSitesInRow keeps a row short. More sites with that answer start another row.
	maxSitesInRow = 50
)

// sameAnswer is embedded in a row about one site, which may stand for others too.
type sameAnswer struct {
	Others []string `json:"same_for,omitempty"`
}

// A siteAnswer is what a tool reports about one site.
type siteAnswer interface {
	ID() string
	// RowKey is equal for the sites that can share a row.
	RowKey() string
}

// shareRows makes one row of the sites with the same answer, in the place of the first of them.
func shareRows[Site siteAnswer, Row any](call *tool.Call, sites []Site, makeRow func(Site, sameAnswer) Row) []Row {
	shares := len(sites) > maxOwnRows && !call.Whole
	var firsts []Site
	var others [][]string
	rowOf := map[string]int{}
	for _, site := range sites {
		key := site.RowKey()
		i, found := rowOf[key]
		if shares && found && 1+len(others[i]) < maxSitesInRow {
			others[i] = append(others[i], site.ID())
			continue
		}
		rowOf[key] = len(firsts)
		firsts = append(firsts, site)
		others = append(others, nil)
	}
	rows := make([]Row, len(firsts))
	for i, first := range firsts {
		rows[i] = makeRow(first, sameAnswer{others[i]})
	}
	return rows
}
