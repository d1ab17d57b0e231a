package plan_test

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Operators keep such files for years: change the code, never the file.
func TestAVersion1RecordOpensWholeAndStillReverts(t *testing.T) {
	stored, err := os.ReadFile("testdata/record-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	record, err := plan.DecodeRecord(stored)
	if err != nil {
		t.Fatal(err)
	}
	// Version 1 had the members of its one step beside its own.
	opened := doc(t, string(object.Encode(record)))
	maps.Copy(opened, doc(t, string(object.Encode(record.Steps[0]))))
	maps.DeleteFunc(opened, func(key string, _ any) bool { return key == "steps" || key == "planned" || key == "revision" })
	opened["format_version"] = json.Number("1")
	if lost := cmp.Diff(doc(t, string(stored)), opened); lost != "" {
		t.Errorf("(-stored +opened):\n%s", lost)
	}
	now := doc(t, `{"spec":{"app_firewall":{"name":"waf"},"domains":["later.example.com","shop.example.com"],
		"blocked_clients":[{"metadata":{"name":"b"}},{"metadata":{"name":"a"},"as_number":64500}]}}`)
	want := doc(t, `{"spec":{"disable_waf":{},"domains":["later.example.com","shop.example.com","old.example.com"],
		"blocked_clients":[{"metadata":{"name":"a"},"as_number":9007199254740993},{"metadata":{"name":"b"}}]}}`)
	if got, err := diff.Undo(now, record.Steps[0].Changes, !record.Steps[0].Pending); err != nil || !cmp.Equal(got, want) {
		t.Errorf("reverted to %s, %v", object.Encode(got), err)
	}
}

func TestARecordThatCouldBeMisreadIsRefused(t *testing.T) {
	for stored, says := range map[string]string{
		`{"format_version":3,"changes":[]}`:            "format version 3",
		`{"changes":"reshaped","format_version":3}`:    "format version 3",
		`{"time":"next Tuesday","format_version":3}`:   "format version 3",
		`{"format_version":2,"steps":[]}`:              "damaged",
		`{"changes":[]}`:                               "damaged",
		`{"format_version":1,"changes":"not changes"}`: "damaged",
		`{"format_version":1,"chan`:                    "damaged",
	} {
		record, err := plan.DecodeRecord([]byte(stored))
		if record != nil || codeOf(err) != fault.RollbackUnavailable || !strings.Contains(err.Error(), says) {
			t.Errorf("%s gave %v", stored, err)
		}
	}
}
