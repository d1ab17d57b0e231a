package change_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// firstVersion holds the audit file and the revert records that the first version's
// binary wrote, with every plan tool, on the simulated tenant. objects.jsonl has each
// plan's object before and after. Operators keep such files for years: change the code,
// never the files.
const firstVersion = "testdata/first-version"

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return data
}

func TestTheFirstVersionsRecordsStillRevert(t *testing.T) {
	t.Parallel()
	dir, tenant := t.TempDir(), sim.New()
	must(t, os.CopyFS(dir, os.DirFS(firstVersion)))
	tenant.Put(waf, "prod", "waf", `{"monitoring": {}}`)
	s := serve(t, tenant, func(s *setup) { s.StateDir = dir })
	for line := range bytes.Lines(readFile(t, dir, "objects.jsonl")) {
		var applied struct {
			Tool, Name    string
			ID            string `json:"plan_id"`
			Kind          catalog.Kind
			Before, After object.Doc
		}
		must(t, object.Decode(line, &applied))
		must(t, tenant.Load(applied.Kind, "prod", applied.Name, object.Encode(applied.After)))
		if applied.Before == nil {
			wantIn(t, s.Fail("plan_revert", args{"plan_id": applied.ID}, fault.RollbackUnavailable), "created")
			continue
		}
		tenant.SetUID(applied.Kind, "prod", applied.Name, gjson.GetBytes(readFile(t, dir, "rollback", applied.ID+".json"), "uid").Str)
		revert := s.Change("plan_revert", args{"plan_id": applied.ID})
		filledIn := cmpopts.IgnoreMapEntries(func(key string, value any) bool { return object.Unset(value) || key == "tenant" })
		if diff := cmp.Diff(applied.Before["spec"], tenant.Form(applied.Kind, "prod", applied.Name)["spec"], filledIn); diff != "" {
			t.Errorf("%s on %s (-before +reverted):\n%s", applied.Tool, applied.Name, diff)
		}
		if strings.Contains(revert.Raw, "reverts_unverified") != (applied.Name == "pending") {
			t.Errorf("%s: %s", applied.Name, revert)
		}
		wantIn(t, s.Fail("plan_revert", args{"plan_id": applied.ID}, fault.RevertConflict), "already reverted")
	}
	older := readFile(t, firstVersion, "audit/audit.log")
	if added, kept := bytes.CutPrefix(readFile(t, dir, "audit/audit.log"), older); !kept || bytes.Count(added, []byte(`"outcome":"applied"`)) != 12 {
		t.Errorf("the audit file was not continued: %.300s", added)
	}
}

func TestTheFirstVersionsAuditLinesOpenWholeAndAOneObjectPlanStillHasTheirFields(t *testing.T) {
	t.Parallel()
	s := serve(t, fleet(0))
	s.Change("plan_set_waf_mode", args{"name": "waf", "mode": "blocking"})
	for text := range bytes.Lines(readFile(t, firstVersion, "audit/audit.log")) {
		var line audit.Line
		var stored, opened object.Doc
		must(t, json.Unmarshal(text, &line))
		must(t, object.Decode(text, &stored))
		must(t, object.Convert(line, &opened))
		if diff := cmp.Diff(stored, opened); diff != "" {
			t.Errorf("(-stored +opened):\n%s", diff)
		}
		if line.Name != "mode" || line.Event == audit.ToolCall {
			continue
		}
		now := s.Audit(string(line.Event))
		for field := range stored {
			if len(now) != 1 || !now[0].Get(field).Exists() || now[0].Get("step").Exists() || now[0].Get("plan_sha256").Exists() {
				t.Errorf("%s was %s, and is now %s", line.Event, text, now)
			}
		}
	}
}
