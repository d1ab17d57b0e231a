package gen

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const tinyFolder = "testdata/openapi"

func tiny(source string) ([]byte, error) {
	return generate(source, []catalog.Op{"log.Scroll", "namespace.Wipe"}, []catalog.Kind{catalog.Healthcheck}, []amendment{
		{"Spec", hiddenBeside("on", "auto", &data.Node{Ref: "Empty"})},
		{"Spec", required("colour", "on")},
	})
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, name string, content []byte) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestFolderAndZipGiveTheSameFacts(t *testing.T) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	if err := errors.Join(w.AddFS(os.DirFS(tinyFolder)), w.Close()); err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{tinyFolder, write(t, "api.zip", archive.Bytes())} {
		got, err := tiny(source)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(read(t, "testdata/catalog.json"), string(got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", source, diff)
		}
	}
}

func TestAChangedAPIFailsGeneration(t *testing.T) {
	for _, c := range []struct{ old, edited, want string }{
		{"healthcheck.API.List", "healthcheck.API.Search", "operation healthcheck.API.List is gone"},
		{"log.Scroll", "log.Page", "operation log.Scroll is gone"},
		{"healthcheck.API.Delete", "other.healthcheck.API.Get", "ambiguous"},
		{"{vh_name}", "{site}", "has a parameter besides"},
		{`"spec": {"$ref"`, `"body": {"$ref"`, "has no spec"},
		{`"secret": {`, `"sealed": {`, "secret is gone"},
		{`schemas/secret"`, `schemas/spec"`, "Spec contains itself"},
		{`"period"`, `"auto"`, "auto is no longer hidden"},
		{`"colour": {"$ref"`, `"color": {"$ref"`, "colour is gone"},
		{"x-ves-oneof-field-switch", "x-other", "the group of on is gone"},
		{"schema.Spec", "schema.Renamed", "the message is gone"},
		{"schema.Empty", "schema.Nothing", "Empty is gone"},
		{`"4"`, `"four"`, "repeated.max_items"},
		{`"paths": {`, `"paths": [`, "tiny.json"},
	} {
		edited := strings.ReplaceAll(read(t, tinyFolder+"/tiny.json"), c.old, c.edited)
		_, err := tiny(filepath.Dir(write(t, "tiny.json", []byte(edited))))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s as %s: got %v, want %q", c.old, c.edited, err, c.want)
		}
	}
}

func TestSourceMustBeAFolderOrAZip(t *testing.T) {
	if _, err := tiny(tinyFolder + "/tiny.json"); err == nil || !strings.Contains(err.Error(), "neither a folder nor a zip") {
		t.Errorf("got %v", err)
	}
}

func TestEveryDeclaredOperationIsInTheCatalog(t *testing.T) {
	ops, err := declaredOps("../../../xc/catalog/op.go")
	if err != nil || len(ops) == 0 {
		t.Fatal(ops, err)
	}
	for _, op := range ops {
		if op.Method() == "" || op.Writes() != (op == catalog.SetActiveServicePolicies) {
			t.Errorf("%s is missing from the catalog, or is taken for a write or a read wrongly", op)
		}
	}
}

func TestCatalogIsCurrent(t *testing.T) {
	fresh, err := Generate(filepath.Join(spectest.Dir(t), "openapi"), "../../../xc/catalog/op.go")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(data.Catalog, string(fresh)); diff != "" {
		t.Errorf("run go run ./internal/dev/gencatalog ../shared/openapi (-embedded +fresh):\n%s", diff)
	}
}
