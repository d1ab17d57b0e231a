// Command guardcheck proves that the tests notice when a security guard is lost. It
// takes each guard out in turn, through go test -overlay so that the tree is never
// modified, and fails unless the guard's test then does. Run it from the repository
// root:
//
//	go run ./cmd/guardcheck [guard or threat ...]
//	go run ./cmd/guardcheck -doc
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
)

func main() {
	doc := flag.Bool("doc", false, "run no test, and write the tables of "+pageFile)
	flag.Parse()
	if err := run(*doc, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "guardcheck:", err)
		os.Exit(1)
	}
}

func run(doc bool, names []string) error {
	if doc {
		return writePage(pageFile, threats)
	}
	guards, err := choose(threats, names)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return tree("internal").check(ctx, guards, os.Stdout)
}
