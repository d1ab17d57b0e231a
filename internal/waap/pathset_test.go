package waap

import (
	"regexp"
	"strings"
	"testing"
)

// Go's own matcher, run over every short path, is the oracle.
func TestPathsAreComparedAsUnderBothAnchorings(t *testing.T) {
	paths := []string{"/"}
	for i := 0; len(paths[i]) < 6; i++ {
		for _, letter := range "ab/B" {
			paths = append(paths, paths[i]+string(letter))
		}
	}
	scopes := []Scope{{}, {PathPrefix: "/"}, {PathPrefix: "/a"}, {PathPrefix: "/a/"}, {PathPrefix: "/ab"}, {PathPrefix: "/b"}}
	for regex := range strings.FieldsSeq(`^/a$ ^/ab$ ^\/a\/b$ ^/$ /a /a/.* ^/a ^/a.*$ ^/ab?$ ^/ab*$ ^/a{0}b$ ^/a|/b$ ^(/a|/b)$ ^/a/[^/]+$ ^/[ab]+$ b$ (?i)^/b$ ^/.*b$ .*`) {
		scopes = append(scopes, Scope{PathRegex: regex})
	}
	holds := make([][]bool, len(scopes))
	for i, s := range scopes {
		for _, re := range []*regexp.Regexp{regexp.MustCompile(s.PathRegex), regexp.MustCompile("^(?:" + s.PathRegex + ")$")} {
			for _, path := range paths {
				holds[i] = append(holds[i], strings.HasPrefix(path, s.PathPrefix) && (s.PathRegex == "" || re.MatchString(path)))
			}
		}
	}
	for i, a := range scopes {
		for j, b := range scopes {
			covers, overlaps := true, false
			for n := range holds[i] {
				covers, overlaps = covers && (holds[i][n] || !holds[j][n]), overlaps || (holds[i][n] && holds[j][n])
			}
			if a.Covers(b) != covers || a.Overlaps(b) != overlaps || (a.PlainlyCovers(b) && !covers) {
				t.Errorf("%+v and %+v: covers %v, overlaps %v; want %v, %v", a, b, a.Covers(b), a.Overlaps(b), covers, overlaps)
			}
		}
	}
}

func TestWhatCannotBeComparedMayOverlapAndCoversNothing(t *testing.T) {
	for _, regex := range []string{`(?!x)`, `\bz\b`} {
		if s, login := (Scope{PathRegex: regex}), (Scope{PathPrefix: "/login"}); !s.Overlaps(login) || s.Covers(login) || login.Covers(s) {
			t.Errorf("%s was compared", regex)
		}
	}
}
