package triage

import (
	"cmp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A family is inputs whose names differ only in a random ending, such as state_muvo and
// state_kira. Each name looks like a word, so [evidence.StableName] cannot see that in one alone.
//
// nameFamilies has the input that stands for each family, such as "cookie (state_*)".
type nameFamilies map[familyKey]logs.Text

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

func findNameFamilies(requests []*request) nameFamilies {
	const minMembers = 5
	const minRandomEnding = 4
	members := map[familyKey]set{}
	for _, r := range requests {
		for _, h := range r.hits {
			key, ok := familyKeyOf(h.Cause)
			if !ok {
				continue
			}
			if members[key] == nil {
				members[key] = set{}
			}
			members[key][h.InputName()] = true
		}
	}
	families := nameFamilies{}
	for key, names := range members {
		var stem string
		for name := range names {
			stem = commonPrefix(cmp.Or(stem, name), name)
		}
		if len(names) >= minMembers && key.nameLength-len(stem) >= minRandomEnding {
			families[key] = logs.Text(key.inputKind + " (" + strings.ToValidUTF8(stem, "") + "*)")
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
	input, hasFamily := f[key]
	stem := strings.TrimSuffix(string(input), "*)")
	if hasFamily && strings.HasPrefix(string(c.Input), stem) {
		c.Input = input
	}
	return c
}
