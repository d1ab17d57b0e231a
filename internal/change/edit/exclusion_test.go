package edit_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var (
	now     = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	domains = []string{"example.com", "a.example.com", "b.example.com", "notexample.com"}
	paths   = []string{"/", "/a", "/a/b", "/a/b/c", "/ab", "/z"}
	methods = []string{"GET", "POST", "PUT"}
)

const everything = "everything"

type request struct {
	domain, path, method string
	at                   time.Time
}

// matches and excluded are the reference evaluator. They read the raw rules, and
// share nothing with the code under test.
func matches(rule any, r request) bool {
	text := func(member string) string { return object.At[string](rule, member) }
	expires, _ := time.Parse(time.RFC3339, text("expiration_timestamp"))
	allowed := object.At[[]any](rule, "methods")
	return !object.At[bool](rule, "metadata", "disable") && (expires.IsZero() || r.at.Before(expires)) &&
		(text("exact_value") == "" || text("exact_value") == r.domain) &&
		(text("suffix_value") == "" || strings.HasSuffix("."+r.domain, "."+text("suffix_value"))) &&
		strings.HasPrefix(r.path, text("path_prefix")) && (text("path_regex") == "" || endsInB.MatchString(r.path)) &&
		(len(allowed) == 0 || slices.Contains(allowed, any(r.method)))
}

var endsInB = regexp.MustCompile(`^/.*b$`)

func excluded(rules []any, r request) (ids map[string]bool, by string) {
	ids = map[string]bool{}
	i := slices.IndexFunc(rules, func(rule any) bool { return matches(rule, r) })
	if i < 0 {
		return ids, ""
	}
	if object.At[any](rules[i], "waf_skip_processing") != nil {
		ids[everything] = true
	}
	for _, entry := range object.At[[]any](rules[i], "app_firewall_detection_control", "exclude_signature_contexts") {
		ids[fmt.Sprint(object.At[any](entry, "signature_id"))] = true
	}
	return ids, object.RuleName(rules[i])
}

func within(a, b map[string]bool) bool {
	return b[everything] || !slices.ContainsFunc(slices.Collect(maps.Keys(a)), func(id string) bool { return !b[id] })
}

func randomRule(rnd *rand.Rand, name string, mayBeDead bool) object.Doc {
	pick := func(list []string) string { return list[rnd.IntN(len(list))] }
	rule := object.Doc{"metadata": object.Doc{"name": name, "disable": mayBeDead && rnd.IntN(10) == 0}}
	if member := pick([]string{"exact_value", "exact_value", "suffix_value", ""}); member != "" {
		rule[member] = pick(domains[:2])
	}
	switch rnd.IntN(8) {
	case 0:
		rule["path_regex"] = endsInB.String()
	case 1:
	default:
		rule["path_prefix"] = pick(paths[:5])
	}
	if rnd.IntN(3) == 0 {
		rule["methods"] = []any{"GET", "POST"}[:1+rnd.IntN(2)]
	}
	if hours := rnd.IntN(6) - 1; hours < 3 && (hours > 0 || mayBeDead) {
		rule["expiration_timestamp"] = now.Add(time.Duration(hours) * time.Hour).Format(time.RFC3339)
	}
	if rnd.IntN(10) == 0 {
		rule["waf_skip_processing"] = object.Doc{}
	} else {
		signature := object.Doc{"signature_id": json.Number(fmt.Sprint(200000001 + rnd.IntN(4))), "context": "CONTEXT_URL"}
		rule["app_firewall_detection_control"] = object.Doc{"exclude_signature_contexts": []any{signature}}
	}
	return rule
}

//proves:merge-scope exclusions: Exclusions are added only to a rule of the same scope
//proves:inherit exclusions: A rule placed before another includes its exclusions
func TestNoRequestLosesAnExclusionAndNoneOutsideGainsOne(t *testing.T) {
	rnd := rand.New(rand.NewPCG(5, 6))
	ways := map[string]int{}
	for range 2000 {
		before := []any{}
		for i := range rnd.IntN(6) {
			before = append(before, randomRule(rnd, fmt.Sprint("old-", i), true))
		}
		wanted := randomRule(rnd, "new", false)
		rule, err := edit.NewRule(wanted, time.Time{}, now)
		if err != nil {
			t.Fatal(err)
		}
		d := edit.Start(object.Form{Ref: object.Ref{Kind: catalog.WAFExclusionPolicy}, Doc: object.Doc{"spec": object.Doc{"waf_exclusion_rules": before}}}, now)
		err = d.AddExclusion(edit.PlainExclusions, rule, nil)
		if err != nil && !fault.Is(err, fault.NoChange) {
			t.Fatal(err)
		}
		after, warnings := object.At[[]any](d.After, "spec", "waf_exclusion_rules"), strings.Join(d.Warnings, " ")
		ways[fmt.Sprint(err != nil, len(after)-len(before), strings.Contains(warnings, "just before"))]++

		for range 40 {
			r := request{domains[rnd.IntN(len(domains))], paths[rnd.IntN(len(paths))], methods[rnd.IntN(len(methods))], now.Add(time.Duration(rnd.IntN(3)) * time.Hour)}
			had, _ := excluded(before, r)
			has, by := excluded(after, r)
			asked, _ := excluded([]any{wanted}, r)
			entitled := maps.Clone(had)
			maps.Copy(entitled, asked)
			problem := ""
			switch {
			case !within(had, has):
				problem = "lost an exclusion"
			case !within(has, entitled):
				problem = "gained one that was not asked for it"
			case r.at.Equal(now) && !within(asked, has) && !strings.Contains(warnings, `"`+by+`"`):
				problem = "did not get the new one, and no warning names the rule that keeps it"
			}
			if problem != "" {
				t.Fatalf("%+v %s\nbefore %s\nadding %s\nafter  %s", r, problem, object.Encode(before), object.Encode(wanted), object.Encode(after))
			}
		}
	}
	if len(ways) != 4 {
		t.Errorf("want rules refused, merged, put before another and put last; got %v", ways)
	}
}
