// Package internal_test holds the architecture: who may import what.
package internal_test

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/"

// order lists every package. Each imports only from those above it.
var order = []string{
	// Values and pure logic.
	"fault",
	"secret",
	"fanout",
	"prose",
	"disk",
	"catalog",
	"catalog/gen",
	"sim", // above all of the client: it follows the published API, not our reading of it
	"object",
	"sanitize",
	"identity",
	"quota",
	"config",
	"diff",
	"audit",
	"plan",
	"store",
	"waap",
	"edit",
	"posture",
	// What reaches a tenant.
	"telemetry",
	"xc",
	"query",
	"triage",
	"impact",
	"risk",
	"tools", // above change, so that no handler can apply a plan
	"change",
	"server",
	"demo",
	"cli",
	// Test support, which nothing in the binary can therefore import.
	"spectest",
	"valkeytest",
	"servertest",
}

// reserved gives the only packages that may import a path, or those below it.
var reserved = map[string][]string{
	"github.com/modelcontextprotocol/go-sdk": {"server", "demo", "servertest"},
	"net/http":                               {"xc", "telemetry", "sim", "server", "servertest"},
	"os/exec":                                {"valkeytest"},
	"testing":                                {"spectest", "valkeytest", "servertest"},
	module + "sim":                           {"demo", "cli", "servertest"},
	module + "store":                         {"server"},
}

// imports returns what each package imports, its tests aside.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	all := map[string][]string{}
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if entry.Name() == "testdata" {
			return fs.SkipDir
		}
		pkg, err := build.ImportDir(dir, 0)
		if len(pkg.GoFiles) == 0 {
			return nil
		}
		all[filepath.ToSlash(dir)] = pkg.Imports
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestPackagesImportOnlyFromAbove(t *testing.T) {
	all := imports(t)
	for i, name := range order {
		paths, exists := all[name]
		if !exists {
			t.Errorf("there is no package %s", name)
		}
		for _, path := range paths {
			if other, ours := strings.CutPrefix(path, module); ours && !slices.Contains(order[:i], other) {
				t.Errorf("%s imports %s, which is not above it", name, other)
			}
		}
		delete(all, name)
	}
	for name := range all {
		t.Errorf("%s needs a line in order", name)
	}
}

func TestReservedImportsStayWhereTheyBelong(t *testing.T) {
	for name, paths := range imports(t) {
		for _, path := range paths {
			for root, allowed := range reserved {
				if strings.HasPrefix(path+"/", root+"/") && !slices.Contains(allowed, name) {
					t.Errorf("%s imports %s, which is only for %v", name, path, allowed)
				}
			}
		}
	}
}
