// Package gen makes data/catalog.json from F5's OpenAPI files. It keeps facts
// only, none of F5's prose, gives the same bytes for the same input, and fails
// when something that the server uses is gone.
package gen

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Generate returns the catalog for the OpenAPI files in source, a folder or a
// zip archive. opsFile is the Go file that declares the catalog.Op constants.
func Generate(source, opsFile string) ([]byte, error) {
	ops, err := declaredOps(opsFile)
	if err != nil {
		return nil, err
	}
	return generate(source, ops, catalog.Kinds(), amendments())
}

func generate(source string, ops []catalog.Op, kinds []catalog.Kind, amendments []amendment) ([]byte, error) {
	fsys, err := open(source)
	if err != nil {
		return nil, err
	}
	endpoints, err := readEndpoints(fsys)
	if err != nil {
		return nil, err
	}
	for _, k := range kinds {
		ops = append(ops, k.List(), k.Get(), k.Create(), k.Replace())
	}
	found, err := findAll(endpoints, slices.DeleteFunc(ops, func(op catalog.Op) bool { return op == "" }))
	if err != nil {
		return nil, err
	}

	api := data.API{Ops: map[string]data.Op{}, Secrets: map[string][]string{}}
	for op, e := range found {
		api.Ops[string(op)], err = describe(op, e)
		if err != nil {
			return nil, err
		}
	}
	specs := newConverter(amendments)
	for _, k := range kinds {
		secrets, err := secretPaths(found[k.Get()])
		if err := errors.Join(err, specs.addKind(k, found)); err != nil {
			return nil, fmt.Errorf("%s: %w", k, err)
		}
		if len(secrets) > 0 {
			api.Secrets[string(k)] = secrets
		}
	}
	if err := specs.checkAmendmentsUsed(); err != nil {
		return nil, err
	}
	return encode(api, specs.Specs)
}

func open(source string) (fs.FS, error) {
	if info, err := os.Stat(source); err == nil && info.IsDir() {
		return os.DirFS(source), nil
	}
	archive, err := os.ReadFile(source) //nolint:gosec // the developer names the file
	if err != nil {
		return nil, err
	}
	fsys, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("%s is neither a folder nor a zip archive: %w", source, err)
	}
	return fsys, nil
}

// encode writes one entry a line, so that a new edition of the API makes a
// diff that can be reviewed.
func encode(api data.API, specs data.Specs) ([]byte, error) {
	var out bytes.Buffer
	err := errors.Join(
		section(&out, "{", "ops", api.Ops),
		section(&out, ",", "secrets", api.Secrets),
		section(&out, ",", "roots", specs.Roots),
		section(&out, ",", "schemas", specs.Schemas),
	)
	out.WriteString("\n}\n")
	return out.Bytes(), err
}

func section[V any](out *bytes.Buffer, before, name string, entries map[string]V) error {
	fmt.Fprintf(out, "%s\n%q: {", before, name)
	for i, key := range slices.Sorted(maps.Keys(entries)) {
		value, err := json.Marshal(entries[key])
		if err != nil {
			return err
		}
		if i > 0 {
			out.WriteByte(',')
		}
		fmt.Fprintf(out, "\n  %q: %s", key, value)
	}
	out.WriteString("\n}")
	return nil
}
