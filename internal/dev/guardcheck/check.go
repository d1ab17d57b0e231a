package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A tree is the directory in which the paths of guards start.
type tree string

// check writes a line for each guard to out, and fails unless all were proved.
func (t tree) check(ctx context.Context, guards []guard, out io.Writer) error {
	tests := map[string][]string{}
	for _, g := range guards {
		tests[g.pkg] = append(tests[g.pkg], g.test)
	}
	intact := map[string]report{}
	var unproved []string
	for _, g := range guards {
		if _, ran := intact[g.pkg]; !ran {
			intact[g.pkg] = t.test(ctx, g.pkg, tests[g.pkg])
		}
		started := time.Now()
		switch err := t.prove(ctx, g, intact[g.pkg]); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			unproved = append(unproved, g.name)
			fmt.Fprintf(out, "FAIL  %s: %v\n", g.name, err)
		default:
			fmt.Fprintf(out, "ok    %-24s %s.%s fails without it (%.1fs)\n", g.name, g.pkg, g.test, time.Since(started).Seconds())
		}
	}
	if len(unproved) > 0 {
		return fmt.Errorf("%d of %d guards are not proved: %s", len(unproved), len(guards), strings.Join(unproved, " "))
	}
	fmt.Fprintf(out, "guards proved: %d\n", len(guards))
	return nil
}

// prove accepts one thing only: a test that passed with the guard fails without it.
func (t tree) prove(ctx context.Context, g guard, intact report) error {
	switch intact.verdicts[g.test] {
	case "pass":
	case "skip":
		return fmt.Errorf("%s is skipped", g.test)
	case "fail":
		return fmt.Errorf("%s fails with the guard in place\n%s", g.test, intact.output)
	default:
		return fmt.Errorf("%s does not exist in %s, or did not run\n%s", g.test, g.pkg, intact.output)
	}
	scratch, err := os.MkdirTemp("", "guardcheck")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // a temporary directory
	overlay, err := t.overlay(g, scratch)
	if err != nil {
		return err
	}
	switch mutant := t.test(ctx, g.pkg, []string{g.test}, "-failfast", "-overlay="+overlay); {
	case mutant.unbuilt:
		return fmt.Errorf("the code does not compile without it, which proves nothing\n%s", mutant.output)
	case mutant.verdicts[g.test] == "fail":
		return nil
	case mutant.verdicts[g.test] == "pass":
		return fmt.Errorf("%s still passes without it", g.test)
	default:
		return fmt.Errorf("%s neither passes nor fails without it\n%s", g.test, mutant.output)
	}
}

// without returns g's file with g taken out.
func (t tree) without(g guard) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(string(t), g.file))
	if err != nil {
		return nil, err
	}
	lines := strings.Split(string(source), "\n")
	lines[g.line] = strings.Replace(lines[g.line], g.find, g.replace, 1)
	return []byte(strings.Join(lines, "\n")), nil
}

// overlay writes into dir the file that makes go test see the tree without g.
func (t tree) overlay(g guard, dir string) (string, error) {
	mutant, err := t.without(g)
	if err != nil {
		return "", err
	}
	source, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	index, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{g.file: source}})
	return overlay, errors.Join(err, os.WriteFile(source, mutant, 0o600), os.WriteFile(overlay, index, 0o600))
}

// A report is what one go test said.
type report struct {
	// verdicts has each test's last action: pass, fail or skip, if it ended.
	verdicts map[string]string
	unbuilt  bool
	output   string
}

// test runs the named tests of one package.
func (t tree) test(ctx context.Context, pkg string, tests []string, flags ...string) report {
	args := append([]string{"test", "./" + pkg, "-json", "-vet=off", "-count=1", "-timeout=3m", "-run=^(" + strings.Join(tests, "|") + ")$"}, flags...)
	cmd := exec.CommandContext(ctx, "go", args...) //nolint:gosec // the arguments come from the markers
	cmd.Dir = string(t)
	events, err := cmd.CombinedOutput()

	r := report{verdicts: map[string]string{}}
	var output strings.Builder
	for line := range bytes.Lines(events) {
		var event struct{ Action, Test, Output string }
		switch {
		case json.Unmarshal(line, &event) != nil:
			output.Write(line)
		case event.Action == "build-fail":
			r.unbuilt = true
		case event.Output == "":
			r.verdicts[event.Test] = event.Action
		case !strings.HasPrefix(event.Output, "=== "):
			output.WriteString(event.Output)
		}
	}
	if err != nil {
		output.WriteString(err.Error())
	}
	r.output = output.String()
	return r
}
