package triage

import (
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A family is inputs whose names differ only in a random ending, such as state_muvo and
// state_kira. Each name looks like a word, so [evidence.StableName] cannot see that in one alone.

// nameFamilies are the families of one site.
type nameFamilies struct {
	// inputs has the input that stands for each family, such as "cookie (state_*)".
	inputs map[familyKey]logs.Text
	// shared has the causes whose names several clients send. Such a name is not random, whatever
	// names an outsider sends beside it.
	shared map[Cause]bool
}

// A familyKey is what all the members of a family share.
type familyKey struct {
	detection, inputKind, nameStart string
	nameLength                      int
}

// familyKeyOf reports false for a name that is too short for a family, or has a wildcard already.
func familyKeyOf(c Cause) (familyKey, bool) {
	const sharedStart = 5
	name := c.InputName()
	if len(name) < 2*sharedStart || strings.Contains(name, "*") {
		return familyKey{}, false
	}
	return familyKey{c.Detection, c.inputKind(), name[:sharedStart], len(name)}, true
}

// nameFamiliesBySite looks at each site alone, so that a cause does not depend on which other
// sites were asked about.
func nameFamiliesBySite(requests []*request) map[site]nameFamilies {
	bySite := map[site][]*request{}
	for _, r := range requests {
		bySite[siteOf(r.Request)] = append(bySite[siteOf(r.Request)], r)
	}
	families := map[site]nameFamilies{}
	for site, onSite := range bySite {
		families[site] = findNameFamilies(onSite)
	}
	return families
}

func findNameFamilies(requests []*request) nameFamilies {
	clientsOf := map[Cause]set{}
	for _, r := range requests {
		for _, h := range r.hits {
			if clientsOf[h.Cause] == nil {
				clientsOf[h.Cause] = set{}
			}
			clientsOf[h.Cause][r.client] = true
		}
	}
	families := nameFamilies{inputs: map[familyKey]logs.Text{}, shared: map[Cause]bool{}}
	candidates := map[familyKey][]Cause{}
	for cause, clients := range clientsOf {
		key, mayBeMember := familyKeyOf(cause)
		switch {
		case len(clients) >= several:
			families.shared[cause] = true
		case mayBeMember:
			candidates[key] = append(candidates[key], cause)
		}
	}

	const minMembers = 5
	const minRandomEnding = 4
	for key, members := range candidates {
		stem := members[0].InputName()
		for _, member := range members {
			stem = commonPrefix(stem, member.InputName())
		}
		if len(members) >= minMembers && key.nameLength-len(stem) >= minRandomEnding {
			families.inputs[key] = logs.Text(key.inputKind + " (" + strings.ToValidUTF8(stem, "") + "*)")
		}
	}
	return families
}

func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// merge returns the cause of a name's family, or the cause itself if it is in none.
func (f nameFamilies) merge(c Cause) Cause {
	key, _ := familyKeyOf(c)
	input, hasFamily := f.inputs[key]
	stem := strings.TrimSuffix(string(input), "*)")
	if hasFamily && !f.shared[c] && strings.HasPrefix(string(c.Input), stem) {
		c.Input = input
	}
	return c
}
