package web_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/valkey-io/valkey-go"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/pagetest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// released holds what the server of commit 72c47a2 stored, on the simulated tenant, while a
// user enrolled a passkey and approved some plans with it. files/state is its state folder.
// valkey/commands.json recreates the keys without an expiry that it left in Valkey, in another
// run. Operators keep such data for years: change the code, never the files.
const released = "testdata/72c47a2"

// A history says what happened in one of those runs.
type history struct {
	Device struct {
		Handle  string
		Counter uint32
	} `json:"device"`
	Plans []struct {
		Tool     string `json:"tool"`
		ID       string `json:"plan_id"`
		Reverted bool   `json:"reverted"`
		Objects  []struct {
			object.Ref
			UID string `json:"uid"`
			// Before is the object's spec, and After the whole object as the run left it.
			Before object.Doc `json:"before"`
			After  object.Doc `json:"after"`
		} `json:"objects"`
	} `json:"plans"`
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return data
}

// loadHistory returns a run's history, and the tenant as the run left it.
func loadHistory(t *testing.T, run string) (history, *sim.Tenant) {
	t.Helper()
	var past history
	must(t, object.Decode(readFile(t, released, run, "history.json"), &past))
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
	for _, applied := range past.Plans {
		for _, o := range applied.Objects {
			must(t, tenant.Load(o.Kind, o.Namespace, o.Name, object.Encode(o.After)))
			tenant.SetUID(o.Kind, o.Namespace, o.Name, o.UID)
		}
	}
	return past, tenant
}

// revertAll signs in with the passkey of an earlier run, and reverts that run's plans with it.
func (l lab) revertAll(past history) {
	t := l.t
	t.Helper()
	person := l.browser()
	person.Device = pagetest.NamedDevice("enrolled before the upgrade")
	person.Device.Handle = past.Device.Handle
	person.Device.Counter = past.Device.Counter
	person.OK(person.Use("sign-in", nil))

	filledInByXC := cmpopts.IgnoreMapEntries(func(key string, value any) bool { return object.Unset(value) || key == "tenant" })
	for _, applied := range past.Plans {
		if !applied.Reverted {
			revert := l.submit(l.OK("plan_revert", args{"plan_id": applied.ID}).Get("plan_id").Str)
			person.Approve(revert)
			l.OK(tools.ApplyPlan, args{"plan_id": revert})
		}
		for _, o := range applied.Objects {
			if diff := cmp.Diff(o.Before, l.Tenant.Form(o.Kind, o.Namespace, o.Name)["spec"], filledInByXC); diff != "" {
				t.Errorf("%s on %s (-before +reverted):\n%s", applied.Tool, o.Name, diff)
			}
		}
		contains(t, l.Fail("plan_revert", args{"plan_id": applied.ID}, fault.RevertConflict), "already reverted")
	}
}

func TestAReleasedStateFolderStillWorks(t *testing.T) {
	t.Parallel()
	past, tenant := loadHistory(t, "files")
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(released, "files", "state"))))
	l := shared(t, tenant, servertest.Namespaces("prod"), func(s *servertest.Setup) { s.StateDir = dir })
	l.revertAll(past)

	older := readFile(t, released, "files", "state", "audit", "audit.log")
	added, kept := bytes.CutPrefix(readFile(t, dir, "audit", "audit.log"), older)
	if !kept || bytes.Count(added, []byte(`"outcome":"applied"`)) != len(tenant.Writes()) {
		t.Errorf("the audit file was not continued: %.300s", added)
	}
}

func TestReleasedAuditLinesOpenWhole(t *testing.T) {
	t.Parallel()
	for text := range bytes.Lines(readFile(t, released, "files", "state", "audit", "audit.log")) {
		var line audit.Line
		var stored, opened object.Doc
		must(t, json.Unmarshal(text, &line))
		must(t, object.Decode(text, &stored))
		encoded, err := json.Marshal(line)
		must(t, err)
		must(t, object.Decode(encoded, &opened))
		if diff := cmp.Diff(stored, opened); diff != "" {
			t.Errorf("(-stored +opened):\n%s", diff)
		}
	}
}

func TestReleasedDataInValkeyStillWorksOnANewVolume(t *testing.T) {
	t.Parallel()
	past, tenant := loadHistory(t, "valkey")
	server := valkeytest.Start(t)
	options, err := valkey.ParseURL(server.URL)
	must(t, err)
	options.DisableCache = true
	client, err := valkey.NewClient(options)
	must(t, err)
	defer client.Close()

	// Keys start with the tenant's address, which a first server tells.
	prefix := "f5xc-waap-mcp:" + shared(t, tenant).Service.Config().BaseURL.Host + ":"
	var commands [][]string
	must(t, object.Decode(readFile(t, released, "valkey", "commands.json"), &commands))
	for _, words := range commands {
		command := client.B().Arbitrary(words[0]).Keys(prefix + words[1]).Args(words[2:]...).Build()
		must(t, client.Do(t.Context(), command).Error())
	}
	shared(t, tenant, servertest.Namespaces("prod"), on(server)).revertAll(past)
}
