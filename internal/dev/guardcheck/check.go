package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// A tree is the directory in which the paths of guards start.
type tree string

// check writes a line for each guard to out, and fails unless all were proved.
func (t tree) check(ctx context.Context, guards []guard, out io.Writer) error {
	builds, err := t.builds(guards)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "guardcheck")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // a temporary directory

	// With no switch set, the first build is the tree as it is.
	intact := t.newTester(builds[0], scratch)
	var unproved []string
	for i, b := range builds {
		mutants := intact
		if i > 0 {
			mutants = t.newTester(b, scratch)
		}
		for _, g := range b.guards {
			started := time.Now()
			err := prove(ctx, g, intact, mutants)
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case err != nil:
				unproved = append(unproved, g.name)
				fmt.Fprintf(out, "FAIL  %s: %v\n", g.name, err)
			default:
				fmt.Fprintf(out, "ok    %-24s %s.%s fails without it (%.1fs)\n", g.name, g.pkg, g.test, time.Since(started).Seconds())
			}
		}
	}
	if len(unproved) > 0 {
		return fmt.Errorf("%d of %d guards are not proved: %s", len(unproved), len(guards), strings.Join(unproved, " "))
	}
	fmt.Fprintf(out, "guards proved: %d\n", len(guards))
	return nil
}

// prove accepts one thing only: a test that passes with the guard fails without it.
func prove(ctx context.Context, g guard, intact, mutants *tester) error {
	with := intact.run(ctx, trial{pkg: g.pkg, test: g.test})
	switch with.verdict {
	case "PASS":
	case "SKIP":
		return fmt.Errorf("%s is skipped", g.test)
	case "FAIL":
		return fmt.Errorf("%s fails with the guard in place\n%s", g.test, with.output)
	default:
		return fmt.Errorf("%s of %s did not run\n%s", g.test, g.pkg, with.output)
	}
	without := mutants.run(ctx, trial{pkg: g.pkg, test: g.test, without: g.name})
	switch without.verdict {
	case "FAIL":
		return nil
	case "PASS":
		return fmt.Errorf("%s still passes without it", g.test)
	default:
		return fmt.Errorf("%s neither passes nor fails without it\n%s", g.test, without.output)
	}
}

// A trial is one run of one test.
type trial struct {
	pkg, test string
	// without names the guard that is switched off, or is "" for none.
	without string
}

// A report is how a trial went. The verdict is PASS, FAIL or SKIP, if its test ended.
type report struct{ verdict, output string }

// A tester runs the tests of one build. It compiles each package and runs each trial once.
type tester struct {
	tree     tree
	build    build
	scratch  string
	programs map[string]program
	reports  map[trial]report
}

// A program is a package's compiled tests, or why there are none.
type program struct {
	path string
	// flags is the GOFLAGS setting with which a test that builds the server gets the same mutants.
	flags string
	err   error
}

func (t tree) newTester(b build, scratch string) *tester {
	return &tester{tree: t, build: b, scratch: scratch, programs: map[string]program{}, reports: map[trial]report{}}
}

func (t *tester) run(ctx context.Context, trial trial) report {
	if known, ok := t.reports[trial]; ok {
		return known
	}
	p, ok := t.programs[trial.pkg]
	if !ok {
		p = t.compile(ctx, trial.pkg)
		t.programs[trial.pkg] = p
	}
	if p.err != nil {
		return report{output: p.err.Error()}
	}
	cmd := exec.CommandContext(ctx, p.path, "-test.v", "-test.failfast", "-test.timeout=3m", "-test.run=^"+trial.test+"$") //nolint:gosec // just compiled
	cmd.Dir = filepath.Join(string(t.tree), trial.pkg)
	cmd.Env = append(cmd.Environ(), p.flags, "SLOW_TESTS=1", switchVariable+"="+trial.without)
	output, _ := cmd.CombinedOutput() // a failure is what is hoped for
	r := report{output: string(output)}
	verdictLine := regexp.MustCompile(`(?m)^--- (\w+): ` + trial.test + ` \(`)
	if match := verdictLine.FindStringSubmatch(r.output); match != nil {
		r.verdict = match[1]
	}
	t.reports[trial] = r
	return r
}

func (t *tester) compile(ctx context.Context, pkg string) program {
	dir, err := os.MkdirTemp(t.scratch, "")
	if err != nil {
		return program{err: err}
	}
	overlay, err := t.build.overlay(t.tree, dir)
	if err != nil {
		return program{err: err}
	}
	flags, err := exec.CommandContext(ctx, "go", "env", "GOFLAGS").Output()
	if err != nil {
		return program{err: err}
	}
	p := program{path: filepath.Join(dir, "tests.exe"), flags: "GOFLAGS=" + strings.TrimSpace(string(flags)) + " -overlay=" + overlay}
	cmd := exec.CommandContext(ctx, "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", p.path, "./"+pkg) //nolint:gosec // a package of the tree
	cmd.Dir = string(t.tree)
	cmd.Env = append(cmd.Environ(), p.flags)
	if output, err := cmd.CombinedOutput(); err != nil {
		p.err = fmt.Errorf("a mutant does not compile, which proves nothing: %w\n%s", err, output)
	}
	return p
}
