package pathset_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/pathset"
)

// An example is a set, and what Go's own matcher says of every short path under each anchoring.
type example struct {
	name  string
	set   pathset.Set
	holds []bool
}

func examples() []example {
	paths := []string{"/"}
	for i := 0; len(paths[i]) < 6; i++ {
		for _, letter := range "ab/B" {
			paths = append(paths, paths[i]+string(letter))
		}
	}
	var all []example
	add := func(name string, set pathset.Set, readings ...string) {
		e := example{name: name, set: set}
		for _, reading := range readings {
			re := regexp.MustCompile(reading)
			for _, path := range paths {
				e.holds = append(e.holds, re.MatchString(path))
			}
		}
		if slices.Contains(e.holds, true) { // an empty set is not known to be one
			all = append(all, e)
		}
	}
	for _, text := range []string{"/", "/a", "/a/", "/ab", "/b"} {
		add("prefix "+text, pathset.Prefix(text), "^"+text, "^"+text)
		add("exact "+text, pathset.Exact(text), "^"+text+"$", "^"+text+"$")
	}
	const expressions = `^/a$ ^/ab$ ^\/a\/b$ ^/$ /a /a/.* ^/a ^/a.*$ ^/ab?$ ^/ab*$ ^/a{0}b$ ^/a|/b$ ^(/a|/b)$ ^/a/[^/]+$ ^/[ab]+$
		b$ (?i)^/b$ ^/.*b$ .* ^/(.*)$ /.+ ^/`
	for expression := range strings.FieldsSeq(expressions) {
		whole := "^(?:" + expression + ")$"
		add("regex "+expression, pathset.Regex(expression), whole, expression)
		add("anchored "+expression, pathset.AnchoredRegex(expression), whole, whole)
	}
	return all
}

func relationOf(first, second example) (r pathset.Relation) {
	for i, inFirst := range first.holds {
		inSecond := second.holds[i]
		r.OnlyFirst = r.OnlyFirst || (inFirst && !inSecond)
		r.OnlySecond = r.OnlySecond || (inSecond && !inFirst)
		r.Both = r.Both || (inFirst && inSecond)
	}
	return r
}

func TestSetsAreComparedAsUnderBothAnchorings(t *testing.T) {
	all := examples()
	var sets []pathset.Set
	for _, e := range all {
		sets = append(sets, e.set)
	}
	overlaps := pathset.NewOverlaps(sets)
	for i, first := range all {
		for j, second := range all {
			want := relationOf(first, second)
			if got := pathset.Compare(first.set, second.set); got != want {
				t.Errorf("%s and %s: got %+v, want %+v", first.name, second.name, got, want)
			}
			if got := overlaps.Between(i, j); got != want.Both {
				t.Errorf("%s and %s in a list: overlap %t, want %t", first.name, second.name, got, want.Both)
			}
			quick := pathset.CompareStarts(first.set, second.set)
			if (want.OnlyFirst && !quick.OnlyFirst) || (want.OnlySecond && !quick.OnlySecond) || (want.Both && !quick.Both) {
				t.Errorf("%s and %s: their starts give %+v, which rules out some of %+v", first.name, second.name, quick, want)
			}
		}
	}
}

func TestWhatCannotBeComparedMayOverlapAndCoversNothing(t *testing.T) {
	login := pathset.Prefix("/login")
	for _, expression := range []string{`(?!x)`, `\bz\b`, `^/login(a|b)*a(a|b){12}$`} {
		set := pathset.Regex(expression)
		if got := pathset.Compare(set, login); !got.Both || !got.OnlySecond || !pathset.NewOverlaps([]pathset.Set{set, login}).Between(0, 1) {
			t.Errorf("%s gave %+v", expression, got)
		}
	}
}

func TestWhichExpressionsMatchEveryPath(t *testing.T) {
	for expression := range strings.FieldsSeq(`.* .+ ^.*$ /.* ^/.* ^/.*$ ^/(.*)$ .*/.* ^(/.*)?$ (?s).* [\s\S]* ^(?:/.*)$`) {
		if !pathset.MatchesAll(expression) || !pathset.Regex(expression).IsAll() || !pathset.AnchoredRegex(expression).IsAll() {
			t.Errorf("%s matches every path", expression)
		}
	}
	for expression := range strings.FieldsSeq(`/ ^/ /.+ ^/$ [^/]* /[^.]* .*s /api/.* \..* (`) {
		if pathset.MatchesAll(expression) || pathset.Regex(expression).IsAll() {
			t.Errorf("%s may leave a path out", expression)
		}
	}
}

func TestWhatASetSaysOfItself(t *testing.T) {
	for _, c := range []struct {
		expression, start         string
		onePath, anchoringMatters bool
	}{
		{`^/a\.php$`, "/a.php", true, false},
		{`^/api/.*$`, "/api/", false, false},
		{`^/api/v1?$`, "/api", false, false},
		{`^/api`, "/api", false, true},
		{`/api/.*`, "", false, true},
		{`^/a$|^/b$`, "", false, false},
	} {
		set := pathset.Regex(c.expression)
		_, onePath := set.OnePath()
		if set.Start() != c.start || onePath != c.onePath || set.DependsOnAnchoring() != c.anchoringMatters {
			t.Errorf("%s: starts with %q, one path %t, anchoring matters %t", c.expression, set.Start(), onePath, set.DependsOnAnchoring())
		}
	}
}
