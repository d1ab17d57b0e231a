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

// layers place every package. One imports only from its own layer and those before
// it. A name that ends in a slash stands for every package below it.
var layers = [][]string{
	{"fault", "pathset", "secret", "fanout", "progress", "prose", "parse", "disk"},
	{"xc/catalog"},
	{"sim", "sim/"}, // before all of the client: it follows the published API, not our reading of it
	{"xc/object", "xc/sanitize", "waap", "waap/"},
	{"config", "tracing", "telemetry", "webhook", "access/", "plan", "plan/", "terraform"},
	{"xc", "xc/logs", "xc/lucene"},
	{"tenant", "tenant/"},
	{"rules", "rules/", "analysis/", "doctor"},
	{"change/"},
	{"tool", "tools"}, // before change, so that no handler can apply a plan
	{"change"},
	{"service"},
	{"mcpserver", "web", "demo", "cli", "cli/"},
	{"testkit/", "dev/"}, // last, so that nothing in the binary can import them
}

// reserved gives the only packages that may import a path, or those below it.
var reserved = map[string][]string{
	"github.com/modelcontextprotocol/go-sdk": {"mcpserver", "demo", "testkit/", "dev/"},
	"net/http":                               {"xc", "telemetry", "webhook", "sim", "service", "mcpserver", "web", "testkit/", "dev/"},
	"os/exec":                                {"testkit/", "dev/"},
	"testing":                                {"testkit/"},
	module + "sim":                           {"sim", "sim/", "demo", "cli", "testkit/", "dev/"},
	module + "plan/store":                    {"service", "dev/"},
}

// doors are the front ends, and behindService is all that reaches a tenant or decides
// who may.
var (
	doors         = []string{"mcpserver", "web", "demo", "cli", "cli/"}
	behindService = []string{"xc", "tenant", "tenant/", "plan/store", "access/quota"}
)

// among reports whether a package is one of names.
func among(names []string, pkg string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == pkg || (strings.HasSuffix(name, "/") && strings.HasPrefix(pkg, name))
	})
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return among(layer, pkg) })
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

func TestPackagesImportOnlyFromTheirLayerOrAnEarlierOne(t *testing.T) {
	for name, paths := range imports(t) {
		if layerOf(name) < 0 {
			t.Errorf("%s needs a place in layers", name)
		}
		for _, path := range paths {
			if other, ours := strings.CutPrefix(path, module); ours && layerOf(other) > layerOf(name) {
				t.Errorf("%s imports %s, which is in a later layer", name, other)
			}
		}
	}
}

func TestReservedImportsStayWhereTheyBelong(t *testing.T) {
	for name, paths := range imports(t) {
		for _, path := range paths {
			for root, allowed := range reserved {
				if strings.HasPrefix(path+"/", root+"/") && !among(allowed, name) {
					t.Errorf("%s imports %s, which is only for %v", name, path, allowed)
				}
			}
		}
	}
}

func TestFrontEndsReachATenantOnlyThroughTheService(t *testing.T) {
	for name, paths := range imports(t) {
		for _, path := range paths {
			if other, ours := strings.CutPrefix(path, module); ours && among(doors, name) && among(behindService, other) {
				t.Errorf("%s imports %s, and so could go around the service", name, other)
			}
		}
	}
}
