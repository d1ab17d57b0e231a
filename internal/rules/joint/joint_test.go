package joint_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/joint"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

var now = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)

// rule excludes a signature below a prefix, or on an expression if the path does not start with a slash.
func rule(name, path string, signature uint32) waap.Exclusion {
	var e waap.Exclusion
	e.Metadata.Name = name
	e.Metadata.Description = joint.AdditiveNote
	e.Control.Signatures = []waap.Detection{{SignatureID: signature}}
	if strings.HasPrefix(path, "/") {
		e.PathPrefix = path
	} else {
		e.PathRegex = path
	}
	return e
}

func outline(list []waap.Exclusion) string {
	return strings.Join(prose.Each(list, func(e waap.Exclusion) string {
		ids := prose.Each(e.Control.Signatures, func(d waap.Detection) string { return fmt.Sprint(d.SignatureID) })
		return fmt.Sprint(e.Name(), " ", e.PathPrefix, " ", ids)
	}), ", ")
}

func TestAddingARuleAndTakingItOutAgain(t *testing.T) {
	old := []waap.Exclusion{rule("old", "/api/v1", 1)}
	for _, c := range []struct {
		rule  waap.Exclusion
		want  string
		gains bool
	}{
		{rule("new", "/shop", 2), "old /api/v1 [1], new /shop [2]", true},
		{rule("new", "/api", 2), "mcp-joint /api/v1 [1 2], old /api/v1 [1], new /api [2]", true},
		{rule("new", "/api/v1/x", 2), "mcp-joint /api/v1/x [1 2], old /api/v1 [1], new /api/v1/x [2]", true},
		{rule("new", "/api/v1/x", 1), "old /api/v1 [1], new /api/v1/x [1]", false},
	} {
		with, gains, err := joint.Add(old, c.rule, now)
		if got := outline(with); got != c.want || gains != c.gains || err != nil {
			t.Errorf("got %s, gains %t, %v; want %s", got, gains, err, c.want)
		}
		without, err := joint.Rejoin(with, old, now)
		if got := outline(without); got != outline(old) || err != nil {
			t.Errorf("taking it out of %s left %s, %v", c.want, got, err)
		}
	}
}

func TestRulesThatOverlapInPartCannotBeJoined(t *testing.T) {
	_, _, err := joint.Add([]waap.Exclusion{rule("old", "/api", 1)}, rule("new", `^.*\.php$`, 2), now)
	if _, ok := errors.AsType[*joint.OverlapError](err); !ok {
		t.Errorf("got %v", err)
	}
}

// Wakes compares many pairs in a quicker way than Scope.Overlaps, and must agree with it.
func TestWakesNamesTheLaterRulesThatOverlap(t *testing.T) {
	paths := []string{
		"/api", "/api/v1", "/shop", `^/api/[0-9]+$`, `^/api/[a-z]+$`, `^/[a-z]+/v1$`, `^/[a-z]+/item-1/[0-9]+$`,
		`^/[a-z]+/item-12/[0-9]+$`, `.php`, `\.php$`, `\.js$`, `^/(api|shop)/x`, `^/shop$`,
	}
	for _, first := range paths {
		for _, second := range paths {
			list := []waap.Exclusion{rule("first", first, 1), rule("second", second, 2)}
			woken := slices.Equal(joint.BroaderSuccessors(list, now)(0), []string{"second"})
			if want := list[0].Overlaps(list[1].Scope); woken != want {
				t.Errorf("%s before %s: got %t", first, second, woken)
			}
		}
	}
}
