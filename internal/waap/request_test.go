package waap

import (
	"testing"
	"time"
)

func TestOnlyTheFirstLiveMatchApplies(t *testing.T) {
	now := time.Now()
	fix := Exclusion{Scope: Scope{PathPrefix: "/a"}, Effect: Effect{Skip: &Marker{}}}
	other := func(scope Scope) Exclusion { return Exclusion{Scope: scope} }
	expired := fix
	expired.Expires.Time = now.Add(-time.Hour)
	for name, c := range map[string]struct {
		rules          []Exclusion
		fixed, certain bool
	}{
		"first":                     {[]Exclusion{fix, other(Scope{})}, true, true},
		"shadowed":                  {[]Exclusion{other(Scope{}), fix}, false, true},
		"expired":                   {[]Exclusion{expired}, false, true},
		"after another path's":      {[]Exclusion{other(Scope{PathPrefix: "/b"}), fix}, true, true},
		"after another method's":    {[]Exclusion{other(Scope{Methods: []string{"PUT"}}), fix}, true, true},
		"after an expression":       {[]Exclusion{other(Scope{PathRegex: "/[ab]/x"}), fix}, false, true},
		"after one for a part":      {[]Exclusion{other(Scope{PathRegex: "/x"}), fix}, false, false},
		"after one that is not RE2": {[]Exclusion{other(Scope{PathRegex: "(?!x)"}), fix}, false, false},
	} {
		effect, certain := FirstMatch(c.rules, Request{Domain: "example.com", Path: "/a/x", Method: "GET"}, now)
		if fixed := effect.Skip != nil; fixed != c.fixed || certain != c.certain {
			t.Errorf("%s: fixed %v, certain %v", name, fixed, certain)
		}
	}
}
