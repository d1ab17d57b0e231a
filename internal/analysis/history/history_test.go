package history

import (
	"context"
	"iter"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var firewall = object.Ref{Kind: catalog.AppFirewall, Namespace: "prod", Name: "waf"}

func decode(t *testing.T, text string) object.Doc {
	t.Helper()
	var doc object.Doc
	if err := object.Decode([]byte(text), &doc); err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestOnlyADifferenceInMeaningIsAChange(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"unset members", `{"spec":{}}`, `{"spec":{"routes":[],"add_location":false,"x":null}}`, ""},
		{"a filled-in reference", `{"spec":{"app_firewall":{"name":"a"}}}`, `{"spec":{"app_firewall":{"name":"a","tenant":"t","kind":"k"}}}`, ""},
		{"metadata that names the object", `{"spec":{}}`, `{"metadata":{"name":"a","namespace":"b","labels":{}},"spec":{}}`, ""},
		{"a marker", `{"spec":{}}`, `{"spec":{"disable_waf":{}}}`, "add spec.disable_waf"},
		{"a value", `{"spec":{"n":1}}`, `{"spec":{"n":2}}`, "spec.n from 1 to 2"},
		{"a secret", `{"spec":{"password":"a"}}`, `{"spec":{"password":"b"}}`, `spec.password from "[masked]" to "[masked]"`},
	} {
		fields := difference(catalog.HTTPLoadBalancer, decode(t, c.before), decode(t, c.after))
		if got := strings.Join(prose.Each(fields, describe), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAStepAndItsEntryAreOneChange(t *testing.T) {
	sent := time.Now()
	own := step{SentStep: plan.SentStep{Target: firewall}, record: &plan.Record{PlanID: "p", Time: sent, User: "ann@example.com"}}
	other := firewall
	other.Name = "other"
	for name, c := range map[string]struct {
		write logs.Write
		want  int
	}{
		"the same write":   {logs.Write{Time: sent.Add(time.Second), User: "Ann@example.com", Verb: logs.Replaced, Target: firewall}, 1},
		"a slower clock":   {logs.Write{Time: sent.Add(-clockSkew), User: "ann@example.com", Verb: logs.Replaced, Target: firewall}, 1},
		"another user's":   {logs.Write{Time: sent, User: "bob@example.com", Verb: logs.Replaced, Target: firewall}, 2},
		"another object's": {logs.Write{Time: sent, User: "ann@example.com", Verb: logs.Replaced, Target: other}, 2},
		"a deletion":       {logs.Write{Time: sent, User: "ann@example.com", Verb: logs.Deleted, Target: firewall}, 2},
		"an hour later":    {logs.Write{Time: sent.Add(time.Hour), User: "ann@example.com", Verb: logs.Replaced, Target: firewall}, 2},
	} {
		if got := join([]entry{{Write: c.write}}, []step{own}); len(got) != c.want || got[0].PlanID != "p" {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTheSummarySaysThatNothingChangedOnlyIfAllWasRead(t *testing.T) {
	one := []Change{{User: "ann", Verb: logs.Replaced, Ref: firewall, PlanID: "p"}}
	reverted := []Change{{Verb: logs.Replaced, Ref: firewall, PlanID: "p", RevertedBy: "q"}}
	for _, c := range []struct {
		changes         []Change
		complete        bool
		start           string
		stillRevertible bool
	}{
		{nil, true, "There was no change", false},
		{nil, false, "It is not known", false},
		{one, true, "1 change, by ann.", true},
		{one, false, "At least 1 change", true},
		{reverted, true, "1 change, by someone unknown.", false},
	} {
		got := Summary(Question{}, c.changes, c.complete)
		if !strings.HasPrefix(got, c.start) || strings.Contains(got, "Not reverted") != c.stillRevertible {
			t.Errorf("got %q, want %q", got, c.start)
		}
	}
}

// noPlans is the store of a server that has applied nothing.
type noPlans struct{ plan.Reader }

func (noPlans) Records(context.Context, plan.RecordQuery) iter.Seq2[*plan.Record, error] {
	return func(func(*plan.Record, error) bool) {}
}

func TestEachWriteIsComparedWithTheOneBefore(t *testing.T) {
	now := time.Now()
	simulated := sim.New()
	simulated.Put(firewall.Kind, "prod", "waf", `{"blocking":{}}`)
	for _, w := range []struct {
		hoursAgo   int
		root, spec string
	}{
		{30, "/api/config", `{"n":1}`}, // before the window
		{3, "/public", `{"n":2}`},
		{2, "/api/config", `{"n":2}`},
		{1, "/public", ""},
	} {
		record := sim.Doc{
			"time": logs.Stamp(now.Add(-time.Duration(w.hoursAgo) * time.Hour)), "user": "ann", "method": "PUT", "rsp_code": "200",
			"req_path": w.root + "/namespaces/prod/app_firewalls/waf",
		}
		if w.spec != "" {
			record["request_body"] = `{"spec":` + w.spec + `}`
		}
		simulated.AddRecords(sim.AuditLogs, "prod", record)
	}
	c := config.Config{BaseURL: &url.URL{Scheme: "https", Host: sim.Host}, Namespaces: []string{"prod"}, Timeout: time.Minute, MaxResponseBytes: 1 << 24}
	view := &tenant.View{XC: xc.NewClient(c, simulated.Transport(), "test").Reader(secret.New(sim.Token)), Now: now}
	view.Limits.MaxWindow = 30 * logs.Day

	changes, err := Changes(t.Context(), view, Question{Window: logs.Last(logs.Day, now), Plans: Plans{Store: noPlans{}, Topics: []catalog.Topic{firewall.Kind.Topic()}}})
	got := prose.Each(changes, func(c Change) string { return c.Note + strings.Join(prose.Each(c.Fields, describe), "") })
	if want := []string{earlierUnknown, noDifference, "spec.n from 1 to 2"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
