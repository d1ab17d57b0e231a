package tools

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

const (
	// maxOwnRows is how many sites are few enough for a row each.
	maxOwnRows = 10
	// maxSitesInRow keeps a row short. More sites with that answer start another.
	maxSitesInRow = 50
)

// sameAnswer is embedded in a row about one site, which may stand for others too.
type sameAnswer struct {
	Others []string `json:"same_for,omitempty"`
}

// A siteAnswer is what a job says of one site.
type siteAnswer interface {
	ID() string
	// Answer is the same for the sites of which the job says the same.
	Answer() string
}

// shareRows makes one row of the sites with the same answer, in the place of the first of them.
func shareRows[Site siteAnswer, Row any](call *tool.Call, sites []Site, makeRow func(Site, sameAnswer) Row) []Row {
	var firsts []Site
	var others [][]string
	rowOf := map[string]int{}
	for _, site := range sites {
		answer := site.Answer()
		i, found := rowOf[answer]
		if found && 1+len(others[i]) < maxSitesInRow && len(sites) > maxOwnRows && !call.Whole {
			others[i] = append(others[i], site.ID())
			continue
		}
		rowOf[answer] = len(firsts)
		firsts = append(firsts, site)
		others = append(others, nil)
	}
	rows := make([]Row, len(firsts))
	for i, first := range firsts {
		rows[i] = makeRow(first, sameAnswer{others[i]})
	}
	return rows
}
