// Command licences prints the licences and notices of Go and of every package that the server
// links, on any system. It fails if a module has none. It needs nothing but Go, so that the
// image's build can run it too. Run it from the repository root:
//
//	go run ./internal/dev/licences
package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preface = `f5xc-waap-mcp includes the software below. It also includes the Public Suffix List, unchanged, under
the Mozilla Public License 2.0 (https://mozilla.org/MPL/2.0/). Its source is https://publicsuffix.org/list/.
`

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "licences:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	goRoot, err := goCommand(ctx, "", "env", "GOROOT")
	if err != nil {
		return err
	}
	packages, err := linkedPackages(ctx)
	if err != nil {
		return err
	}
	notices, err := noticesOf(packages)
	if err != nil {
		return err
	}
	out := bytes.NewBufferString(preface)
	for _, n := range slices.Insert(notices, 0, notice{"Go", filepath.Join(goRoot, "LICENSE")}) {
		text, err := os.ReadFile(n.path)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "\n==== %s\n\n%s", n.title, text)
	}
	_, err = out.WriteTo(os.Stdout)
	return err
}

// A linked package is in the folder dir, at or below its module's root.
type linked struct{ module, root, dir string }

func linkedPackages(ctx context.Context) (packages []linked, _ error) {
	const format = `{{if and .Module (not .Module.Main)}}{{.Module.Path}}@{{.Module.Version}}|{{.Module.Dir}}|{{.Dir}}{{end}}`
	var lines []string
	for _, system := range []string{"linux", "darwin", "windows"} {
		list, err := goCommand(ctx, system, "list", "-deps", "-f", format, "./cmd/f5xc-waap-mcp")
		if err != nil {
			return nil, err
		}
		lines = append(lines, strings.Split(list, "\n")...)
	}
	slices.Sort(lines)
	for _, line := range slices.Compact(lines) {
		if parts := strings.Split(line, "|"); len(parts) == 3 {
			packages = append(packages, linked{parts[0], parts[1], parts[2]})
		}
	}
	return packages, nil
}

func goCommand(ctx context.Context, system string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...) //nolint:gosec // the arguments are this file's own
	cmd.Env = append(cmd.Environ(), "GOOS="+system)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

type notice struct{ title, path string }

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// noticesOf lists each file once. A package may have a licence of its own, in any folder up
// to its module's.
func noticesOf(packages []linked) (notices []notice, _ error) {
	for _, p := range packages {
		licensed := false
		for dir := p.dir; strings.HasPrefix(dir, p.root); dir = filepath.Dir(dir) {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if entry.IsDir() || !noticeName.MatchString(entry.Name()) || filepath.Ext(entry.Name()) == ".go" {
					continue
				}
				licensed = true
				path := filepath.Join(dir, entry.Name())
				if n := (notice{p.module + filepath.ToSlash(strings.TrimPrefix(path, p.root)), path}); !slices.Contains(notices, n) {
					notices = append(notices, n)
				}
			}
		}
		if !licensed {
			return nil, fmt.Errorf("%s has no licence file", p.module)
		}
	}
	return notices, nil
}
