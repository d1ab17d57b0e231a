// Command bench builds the server, measures it against the simulated tenant, and prints
// the table of docs/PERFORMANCE.md. Run it from the root of the repository. It reads
// CPU time and memory from /proc, so it needs Linux.
//
// Its terms:
//
//   - The lab is the built server, and the simulated tenant that it talks to.
//   - A workload is a server's settings, and the call to measure in it.
//   - A round measures a workload once, in a new process. It gives a sample: one figure for each
//     quantity, such as "wall" or "peak".
//   - A series is one quantity over all rounds. A row of the table judges its median.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// A group measures some rows of the table.
type group struct {
	name    string
	measure func(*lab, context.Context) ([]row, error)
}

var groups = []group{
	{"start", (*lab).start},
	{"get", (*lab).get},
	{"audit", (*lab).audit},
	{"memory", (*lab).memory},
	{"plan", (*lab).plan},
	{"evidence", (*lab).evidence},
	{"million", (*lab).million},
	{"block", (*lab).block},
	{"apply", (*lab).apply},
	{"pages", (*lab).pages},
	{"rule", (*lab).rule},
	{"everywhere", (*lab).everywhere},
	{"mode", (*lab).mode},
	{"records", (*lab).records},
	{"explain", (*lab).explain},
	{"briefing", (*lab).briefing},
	{"botnet", (*lab).botnet},
	{"limit", (*lab).limit},
	{"review", (*lab).review},
	{"answers", (*lab).answers},
	{"decide", (*lab).decide},
}

func main() {
	var all []string
	for _, g := range groups {
		all = append(all, g.name)
	}
	rows := flag.String("rows", strings.Join(all, ","), "the `groups` of rows to measure")
	rounds := flag.Int("rounds", 5, "how many times to take each measure")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	flags, err := releaseFlags()
	if err == nil {
		err = run(ctx, strings.Fields(strings.ToLower(strings.ReplaceAll(*rows, ",", " "))), *rounds, flags, os.Stdout)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string, rounds int, buildFlags []string, stdout io.Writer) (err error) {
	var chosen []group
	for _, name := range names {
		i := slices.IndexFunc(groups, func(g group) bool { return g.name == name })
		if i < 0 {
			return fmt.Errorf("-rows has no group %q; -help lists them", name)
		}
		chosen = append(chosen, groups[i])
	}
	if rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	l, err := openLab(ctx, rounds, buildFlags)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()

	fmt.Fprint(stdout, tableHead)
	for _, g := range chosen {
		rows, err := g.measure(l, ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", g.name, err)
		}
		for _, r := range rows {
			fmt.Fprintln(stdout, r)
		}
	}
	return nil
}
