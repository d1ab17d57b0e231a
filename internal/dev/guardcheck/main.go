// Command guardcheck proves that the tests notice when a security guard is lost. It
// takes each guard out in turn, through go test -overlay so that the tree is never
// modified, and fails unless the guard's test then does. Run it from the repository
// root:
//
//	go run ./internal/dev/guardcheck [-list] [guard or threat ...]
//
// A guard is two comments, so that it moves with its code. The one above the guarding
// line says how to take the guard out, as "//guard:NAME OLD => NEW". The one above its
// test says what holds, as "//proves:NAME THREAT: PROMISE".
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
)

func main() {
	list := flag.Bool("list", false, "run no test, and print what each guard promises")
	flag.Parse()
	if err := run(*list, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "guardcheck:", err)
		os.Exit(1)
	}
}

func run(list bool, names []string) error {
	const code = tree("internal")
	guards, err := code.guards()
	if err != nil {
		return err
	}
	guards, err = choose(guards, names)
	if err != nil {
		return err
	}
	if list {
		describe(os.Stdout, guards)
		return nil
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return code.check(ctx, guards, os.Stdout)
}
