package waap

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// maxNarrowSignatures is the most signatures that an exclusion can name and still count as narrow.
const maxNarrowSignatures = 5

// Breadth lists the ways in which e goes beyond a few specific signatures on one
// exact domain and one specific path. It is empty for a narrow exclusion.
func (e Exclusion) Breadth() []string {
	var found []string
	addIf := func(broad bool, format string, args ...any) {
		if broad {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	suffix, _ := publicsuffix.PublicSuffix(e.host())
	everything := e.AnyPath() || (e.PathPrefix != "" && path.Clean("/"+e.PathPrefix) == "/")
	_, onePath := e.OnePath()
	signatures := e.Control.Signatures

	//guard:any-domain e.AnyDomain() => false
	addIf(e.AnyDomain(), "applies to every domain")
	addIf(e.Suffix != "" && suffix == e.host(), "applies to every domain under %q, which is a public suffix", e.Suffix)
	//guard:domain-suffix suffix != e.host() => false
	addIf(e.Suffix != "" && suffix != e.host(), "applies to every domain under %q", e.Suffix)
	//guard:domain-wildcard strings.Contains(e.host(), "*") => false
	addIf(strings.Contains(e.host(), "*"), "has a wildcard in its domain")
	//guard:any-path addIf(everything => addIf(false
	addIf(everything, "applies to every path")
	//guard:path-regex e.PathRegex != "" => false
	addIf(!everything && !onePath && e.PathRegex != "", "matches paths by a regular expression")
	//guard:skip-waf e.Skip != nil => false
	addIf(e.Skip != nil, "turns the whole WAF off")
	//guard:any-signature d.SignatureID == 0 => false
	addIf(slices.ContainsFunc(signatures, func(d Detection) bool { return d.SignatureID == 0 }), "excludes every signature (signature_id 0 or absent)")
	//guard:many-signatures > maxNarrowSignatures => < 0
	addIf(distinctIDs(signatures) > maxNarrowSignatures, "excludes more than %d signatures", maxNarrowSignatures)
	//guard:attack-types len(e.Control.AttackTypes) > 0 => false
	addIf(len(e.Control.AttackTypes) > 0, "excludes whole attack types")
	//guard:violations len(e.Control.Violations) > 0 => false
	addIf(len(e.Control.Violations) > 0, "excludes violations")
	//guard:bots len(e.Control.Bots) > 0 => false
	addIf(len(e.Control.Bots) > 0, "excludes bots")
	//guard:context-wildcard strings.Contains(d.ContextName, "*") => false
	addIf(slices.ContainsFunc(e.Control.All(), func(d Detection) bool { return strings.Contains(d.ContextName, "*") }), "has a wildcard in a context name")
	return found
}

func distinctIDs(signatures []Detection) int {
	ids := map[uint32]bool{}
	for _, d := range signatures {
		ids[d.SignatureID] = true
	}
	return len(ids)
}
