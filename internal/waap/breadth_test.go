package waap_test

import (
	"slices"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

//proves:any-domain exclusions: Broad: every domain
//proves:domain-suffix exclusions: Broad: a domain suffix
//proves:domain-wildcard exclusions: Broad: a wildcard in the domain
//proves:any-path exclusions: Broad: every path, however it is spelt
//proves:path-regex exclusions: Broad: a regular expression
//proves:skip-waf exclusions: Broad: the whole WAF skipped
//proves:any-signature exclusions: Broad: `signature_id` 0 or absent
//proves:many-signatures exclusions: Broad: more than five signatures
//proves:attack-types exclusions: Broad: attack types
//proves:violations exclusions: Broad: violations
//proves:bots exclusions: Broad: bots
//proves:context-wildcard exclusions: Broad: a wildcard in a context name
func TestAnExclusionIsNarrowOnlyInEveryRespect(t *testing.T) {
	type rule = waap.Exclusion
	narrow := func() (e rule) {
		e.Domain, e.PathPrefix = "shop.example.com", "/search"
		for id := range uint32(5) {
			e.Control.Signatures = append(e.Control.Signatures, waap.Detection{SignatureID: 200000001 + id, Context: "CONTEXT_PARAMETER", ContextName: "q"})
		}
		return e
	}
	if got := narrow().Breadth(); got != nil {
		t.Errorf("five signatures on one domain and one path: %q", got)
	}
	for _, c := range []struct {
		widen func(*rule)
		want  string
	}{
		{func(e *rule) { e.Domain = "" }, "applies to every domain"},
		{func(e *rule) { e.Domain, e.Suffix = "", "example.com" }, `applies to every domain under "example.com"`},
		{func(e *rule) { e.Domain, e.Suffix = "", ".CO.uk" }, `applies to every domain under ".CO.uk", which is a public suffix`},
		{func(e *rule) { e.Domain = "*.example.com" }, "has a wildcard in its domain"},
		{func(e *rule) { e.PathPrefix = "" }, "applies to every path"},
		{func(e *rule) { e.PathPrefix = "//a/.." }, "applies to every path"},
		{func(e *rule) { e.PathPrefix, e.PathRegex = "", "^/a.$" }, "matches paths by a regular expression"},
		{func(e *rule) { e.PathPrefix, e.PathRegex = "", "^/a|/b$" }, "matches paths by a regular expression"},
		{func(e *rule) { e.PathPrefix, e.PathRegex = "", `^/a\$` }, "matches paths by a regular expression"},
		{func(e *rule) { e.PathPrefix, e.PathRegex = "", "/a$" }, "matches paths by a regular expression"},
		{func(e *rule) { e.Skip = &waap.Marker{} }, "turns the whole WAF off"},
		{func(e *rule) { e.Control.Signatures[0].SignatureID = 0 }, "excludes every signature (signature_id 0 or absent)"},
		{func(e *rule) { e.Control.Signatures[0].ContextName = "q*" }, "has a wildcard in a context name"},
		{func(e *rule) {
			e.Control.Signatures = append(e.Control.Signatures, waap.Detection{SignatureID: 200000006})
		}, "excludes more than 5 signatures"},
		{func(e *rule) { e.Control.AttackTypes = []waap.Detection{{AttackType: "ATTACK_TYPE_SQL_INJECTION"}} }, "excludes whole attack types"},
		{func(e *rule) { e.Control.Violations = []waap.Detection{{Violation: "VIOL_METHOD"}} }, "excludes violations"},
		{func(e *rule) { e.Control.Bots = []waap.Detection{{Bot: "curl"}} }, "excludes bots"},
	} {
		e := narrow()
		c.widen(&e)
		if got := e.Breadth(); !slices.Equal(got, []string{c.want}) {
			t.Errorf("got %q, want only %q", got, c.want)
		}
	}
}
