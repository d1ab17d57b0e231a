package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// switchVariable names, in a test's environment, the guard to do without. A mutant is code
// with one guard removed. Compiling takes far longer than testing, so one build holds the
// mutants of many guards.
const switchVariable = "GUARDCHECK_WITHOUT"

// A source is one parsed file of the tree.
type source struct {
	text string
	file *ast.File
	pos  *token.File
}

func (t tree) parse(file string) (source, error) {
	text, err := os.ReadFile(filepath.Join(string(t), file)) //nolint:gosec // a file of the tree
	if err != nil {
		return source{}, err
	}
	positions := token.NewFileSet()
	parsed, err := parser.ParseFile(positions, file, text, parser.SkipObjectResolution)
	if err != nil {
		return source{}, err
	}
	return source{string(text), parsed, positions.File(parsed.Pos())}, nil
}

// offsetOf returns where the text that g replaces starts.
func (s source) offsetOf(g guard) int {
	line := s.pos.Offset(s.pos.LineStart(g.line + 1))
	return line + strings.Index(s.text[line:], g.find)
}

// without returns the text between two offsets with g taken out.
func (s source) without(g guard, from, to int) string {
	return s.text[from:s.offsetOf(g)] + g.replace + s.text[s.offsetOf(g)+len(g.find):to]
}

// function returns the function whose body holds g, or nil.
func (s source) function(g guard) *ast.FuncDecl {
	at := s.pos.Pos(s.offsetOf(g))
	for _, decl := range s.file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && f.Body != nil && f.Body.Lbrace < at && at < f.Body.Rbrace {
			return f
		}
	}
	return nil
}

// withSwitches returns the file in which each guard's function starts by running a copy
// of itself that lacks the guard, if [switchVariable] names it.
func (s source) withSwitches(guards []guard) string {
	text := s.text
	byLine := slices.SortedFunc(slices.Values(guards), func(a, b guard) int { return a.line - b.line })
	// The last comes first, so that an insertion does not move the offsets still to be used.
	for _, g := range slices.Backward(byLine) {
		f := s.function(g)
		// The results, if any, stand between the parameters and the body.
		mutant := "func()" + s.without(g, s.pos.Offset(f.Type.Params.End()), s.pos.Offset(f.Body.End())) + "()"
		if f.Type.Results == nil {
			mutant += "; return"
		} else {
			mutant = "return " + mutant
		}
		body := s.pos.Offset(f.Body.Lbrace) + 1
		text = text[:body] + fmt.Sprintf("if guardcheck.Getenv(%q) == %q { %s };", switchVariable, g.name, mutant) + text[body:]
	}
	imports := s.pos.Offset(s.file.Name.End())
	return text[:imports] + `; import guardcheck "os"` + text[imports:]
}

// A build is a version of the tree, and the guards that can be proved on it.
type build struct {
	files  map[string]string
	guards []guard
}

// builds returns first the build with a switch for every guard that is in a function,
// and then one for each other guard, such as a struct's tag, which simply lacks it.
func (t tree) builds(guards []guard) ([]build, error) {
	builds := []build{{files: map[string]string{}}}
	switched := map[string][]guard{}
	for _, g := range guards {
		s, err := t.parse(g.file)
		if err != nil {
			return nil, err
		}
		if s.function(g) == nil {
			builds = append(builds, build{map[string]string{g.file: s.without(g, 0, len(s.text))}, []guard{g}})
			continue
		}
		switched[g.file] = append(switched[g.file], g)
		builds[0].files[g.file] = s.withSwitches(switched[g.file])
		builds[0].guards = append(builds[0].guards, g)
	}
	return builds, nil
}

// overlay writes into dir the file that makes go test see the build in place of the tree.
func (b build) overlay(t tree, dir string) (string, error) {
	root, err := filepath.Abs(string(t))
	if err != nil {
		return "", err
	}
	index := struct{ Replace map[string]string }{map[string]string{}}
	for file, text := range b.files {
		mutant := filepath.Join(dir, strings.ReplaceAll(file, "/", "_"))
		index.Replace[filepath.Join(root, file)] = mutant
		if err := os.WriteFile(mutant, []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	encoded, err := json.Marshal(index)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, encoded, 0o600)
}
