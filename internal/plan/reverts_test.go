package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestWhichRevertIsInForce(t *testing.T) {
	// revertedBy returns a step that was read back, and that the given plans set out to undo.
	revertedBy := func(ids ...string) plan.SentStep { return plan.SentStep{RevertedBy: ids} }
	pending := plan.SentStep{Pending: true}
	type steps = map[string]plan.SentStep
	for _, tt := range []struct {
		name string
		// steps has each plan's one step. The question is about that of plan a.
		steps steps
		want  string
	}{
		{"no revert", steps{"a": {}}, ""},
		{"a revert", steps{"a": revertedBy("b"), "b": {}}, "b"},
		{"one that was never sent", steps{"a": revertedBy("b")}, ""},
		{"one that was never read back", steps{"a": revertedBy("b"), "b": pending}, "perhaps b"},
		{"that, and then a certain one", steps{"a": revertedBy("b", "c"), "b": pending, "c": {}}, "c"},
		{"a reverted revert", steps{"a": revertedBy("b"), "b": revertedBy("c"), "c": {}}, ""},
		{"one that may have been reverted", steps{"a": revertedBy("b"), "b": revertedBy("c"), "c": pending}, "perhaps b"},
		{"three in a row", steps{"a": revertedBy("b"), "b": revertedBy("c"), "c": revertedBy("d"), "d": {}}, "b"},
		{"a second after the first was reverted", steps{"a": revertedBy("b", "d"), "b": revertedBy("c"), "c": {}, "d": {}}, "d"},
		{"a damaged record that names itself", steps{"a": revertedBy("b"), "b": revertedBy("b")}, "b"},
	} {
		revert, err := tt.steps["a"].RevertInForce(func(id string) (*plan.Record, error) {
			step, sent := tt.steps[id]
			if !sent {
				return nil, nil
			}
			return &plan.Record{PlanID: id, Steps: []plan.SentStep{step}}, nil
		})
		got := ""
		if revert != nil {
			got = revert.Record.PlanID
			if !revert.Certain {
				got = "perhaps " + got
			}
		}
		if err != nil || got != tt.want {
			t.Errorf("%s: got %q, %v, want %q", tt.name, got, err, tt.want)
		}
	}
}

func TestARevertThatIsTooLargeForAFormGetsTheTimeToBeRead(t *testing.T) {
	for hasPasskey, want := range map[bool]time.Duration{true: plan.MaxLifetime, false: ttl} {
		draft := modeChange(t)
		draft.Reverts = []string{"plan_earlier"}
		object.Set(draft.After, strings.Repeat("long ", 100), "metadata", "description")
		p, err := plan.New(plan.Batch{Drafts: []plan.Draft{draft}, HasPasskey: hasPasskey}, ann, ttl)
		if err != nil {
			t.Fatal(err)
		}
		if got := new(plan.Policy).Lifetime(p, ttl); got != want {
			t.Errorf("with a passkey (%t), it lives for %v, want %v", hasPasskey, got, want)
		}
	}
}
