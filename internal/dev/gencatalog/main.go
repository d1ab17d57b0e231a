// Command gencatalog writes data/catalog.json from F5's OpenAPI files. Run it
// from the repository root:
//
//	go run ./internal/dev/gencatalog [-check] <folder-or-zip>
package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/dev/gencatalog/gen"
)

const (
	opsFile     = "internal/xc/catalog/op.go"
	catalogFile = "data/catalog.json"
)

func main() {
	check := flag.Bool("check", false, "write nothing, and fail if "+catalogFile+" is not current")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage, from the repository root: go run ./internal/dev/gencatalog [-check] <folder-or-zip>")
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *check); err != nil {
		fmt.Fprintln(os.Stderr, "gencatalog:", err)
		os.Exit(1)
	}
}

func run(source string, check bool) error {
	fresh, err := gen.Generate(source, opsFile)
	if err != nil {
		return err
	}
	if !check {
		return os.WriteFile(catalogFile, fresh, 0o644) //nolint:gosec // a source file
	}
	current, err := os.ReadFile(catalogFile)
	if err == nil && !bytes.Equal(current, fresh) {
		return fmt.Errorf("%s is not current; run go run ./internal/dev/gencatalog %s", catalogFile, source)
	}
	return err
}
