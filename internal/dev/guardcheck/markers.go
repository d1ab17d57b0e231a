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
	// guardMarker captures a name, the text to find, and its replacement.
	guardMarker = regexp.MustCompile(`^\s*//guard:(\S+) (.+?) => ?(.*)$`)
	// provesMarker captures a name, a threat and a promise.
	provesMarker = regexp.MustCompile(`^//proves:(\S+) (\S+): (.+)$`)
	anyMarker    = regexp.MustCompile(`^\s*// ?(guard|proves):`)
	testName     = regexp.MustCompile(`^func ((?:Test|Fuzz)\w+)\(`)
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
		guarded := guardMarker.FindStringSubmatch(line)
		proof := provesMarker.FindStringSubmatch(line)
		test := testName.FindStringSubmatch(lines[next])
		switch {
		case guarded != nil && m.findOrAdd(guarded[1]).file == "" && strings.Count(lines[next], guarded[2]) == 1:
			g := m.findOrAdd(guarded[1])
			g.file = file
			g.line = next
			g.find = guarded[2]
			g.replace = guarded[3]
		case proof != nil && m.findOrAdd(proof[1]).test == "" && test != nil && slices.Contains(threats, proof[2]):
			g := m.findOrAdd(proof[1])
			g.threat = proof[2]
			g.promise = proof[3]
			g.pkg = path.Dir(file)
			g.test = test[1]
		default:
			m.complain("%s:%d: the marker is malformed or repeated, names an unknown threat, or does not fit the line below it", file, i+1)
		}
	}
}

func (m *markers) findOrAdd(name string) *guard {
	i := slices.IndexFunc(m.guards, func(g guard) bool { return g.name == name })
	if i < 0 {
		i = len(m.guards)
		m.guards = append(m.guards, guard{name: name})
	}
	return &m.guards[i]
}

func (m *markers) complain(format string, args ...any) {
	m.problems = append(m.problems, fmt.Errorf(format, args...))
}
