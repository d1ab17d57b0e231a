package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	siteMarker = regexp.MustCompile(`^\s*//guard:(\S+) (.+?) => ?(.*)$`)
	testMarker = regexp.MustCompile(`^//proves:(\S+) (\S+): (.+)$`)
	anyMarker  = regexp.MustCompile(`^\s*// ?(guard|proves):`)
	testName   = regexp.MustCompile(`^func ((?:Test|Fuzz)\w+)\(`)
)

// guards reads every marker in the tree. A guard needs exactly one of each kind.
func (t tree) guards() ([]guard, error) {
	var found markers
	files := os.DirFS(string(t))
	err := fs.WalkDir(files, ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" {
			return err
		}
		source, err := fs.ReadFile(files, file)
		found.scan(file, strings.Split(string(source), "\n"))
		return err
	})
	for _, g := range found.guards {
		if g.file == "" || g.test == "" {
			found.complain("guard %s needs both a //guard: and a //proves: marker", g.name)
		}
	}
	return found.guards, errors.Join(append(found.problems, err)...)
}

// markers pairs the two markers of each guard, whichever comes first.
type markers struct {
	guards   []guard
	problems []error
}

func (m *markers) scan(file string, lines []string) {
	for i, line := range lines {
		if !anyMarker.MatchString(line) {
			continue
		}
		// A marker is about the next line of code.
		next := i + slices.IndexFunc(lines[i:], func(l string) bool { return !strings.HasPrefix(strings.TrimSpace(l), "//") })
		site, proof, test := siteMarker.FindStringSubmatch(line), testMarker.FindStringSubmatch(line), testName.FindStringSubmatch(lines[next])
		switch {
		case site != nil && m.named(site[1]).file == "" && strings.Count(lines[next], site[2]) == 1:
			g := m.named(site[1])
			g.file, g.line, g.find, g.replace = file, next, site[2], site[3]
		case proof != nil && m.named(proof[1]).test == "" && test != nil && slices.Contains(threats, proof[2]):
			g := m.named(proof[1])
			g.threat, g.promise, g.pkg, g.test = proof[2], proof[3], path.Dir(file), test[1]
		default:
			m.complain("%s:%d: the marker is malformed or repeated, names an unknown threat, or does not fit the line below it", file, i+1)
		}
	}
}

func (m *markers) named(name string) *guard {
	i := slices.IndexFunc(m.guards, func(g guard) bool { return g.name == name })
	if i < 0 {
		i, m.guards = len(m.guards), append(m.guards, guard{name: name})
	}
	return &m.guards[i]
}

func (m *markers) complain(format string, args ...any) {
	m.problems = append(m.problems, fmt.Errorf(format, args...))
}
