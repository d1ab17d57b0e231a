// Command gendocs writes docs/FEATURES.md from the tables of tools, prompts, kinds
// and checks, and the tables of assumptions and permissions in two other pages.
// Run it from the repository root:
//
//	go run ./internal/dev/gendocs [-check]
package main

import (
	"bytes"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// pages has the function that makes each page anew, from its path.
var pages = map[string]func(path string) ([]byte, error){
	"FEATURES.md":        func(string) ([]byte, error) { return features() },
	"UNCERTAINTIES.md":   withSection(assumptions),
	"TROUBLESHOOTING.md": withSection(permissions),
}

//go:embed features.tmpl
var featuresTemplate string

func main() {
	check := flag.Bool("check", false, "write nothing, and fail if a page is not current")
	flag.Parse()
	var err error
	for name := range pages {
		err = errors.Join(err, run(filepath.Join("docs", name), *check))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gendocs:", err)
		os.Exit(1)
	}
}

func run(path string, check bool) error {
	fresh, err := pages[filepath.Base(path)](path)
	if err != nil {
		return err
	}
	if !check {
		return os.WriteFile(path, fresh, 0o644) //nolint:gosec // a page of the manual
	}
	current, err := os.ReadFile(path) //nolint:gosec // the same page
	if err == nil && !bytes.Equal(current, fresh) {
		return fmt.Errorf("%s is not current; run go run ./internal/dev/gendocs", path)
	}
	return err
}

func features() ([]byte, error) {
	page := template.Must(template.New("features").Funcs(template.FuncMap{
		"arguments": arguments,
		"cell":      strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace,
	}).Parse(featuresTemplate))
	var out bytes.Buffer
	err := page.Execute(&out, struct {
		Topics  []catalog.Topic
		Tools   []tool.Tool
		Kinds   []catalog.Kind
		Prompts []tools.Prompt
		Checks  []posture.Check
	}{catalog.Topics(), tools.All(), catalog.Kinds(), tools.Prompts(), posture.Checks()})
	return out.Bytes(), err
}

// arguments lists a tool's, with those that it requires in bold.
func arguments(tool tool.Tool) string {
	schema := tool.Schema()
	var names []string
	for _, name := range schema.PropertyOrder {
		if slices.Contains(schema.Required, name) {
			names = append(names, "**`"+name+"`**")
		} else {
			names = append(names, "`"+name+"`")
		}
	}
	return strings.Join(names, " ")
}
