// Package fanout runs independent reads concurrently, so that one failure, or
// one panic, costs only its own result.
package fanout

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// width bounds the requests that one fan-out has open at XC.
const width = 16

// A Result is what became of one item.
type Result[T, R any] struct {
	Item  T
	Value R
	Err   error
}

// Map calls fn for every item and returns the results in the items' order.
func Map[T, R any](items []T, fn func(T) (R, error)) []Result[T, R] {
	return MapWidth(width, items, fn)
}

// MapWidth is [Map] with up to width calls at a time, for a few small reads that someone waits on.
func MapWidth[T, R any](width int, items []T, fn func(T) (R, error)) []Result[T, R] {
	results := make([]Result[T, R], len(items))
	errs := each(width, len(items), func(i int) (err error) {
		results[i].Item = items[i]
		results[i].Value, err = fn(items[i])
		return err
	})
	for i, err := range errs {
		results[i].Err = err
	}
	return results
}

// All runs every step and returns the error of the first that failed.
func All(steps ...func() error) error {
	return cmp.Or(each(width, len(steps), func(i int) error { return steps[i]() })...)
}

// each calls fn for 0 to n-1. It returns their errors, and a panic as an error too.
func each(width, n int, fn func(int) error) []error {
	errs := make([]error, n)
	call := func(i int) {
		// The recover in package service does not cover other goroutines.
		defer func() {
			if p := recover(); p != nil {
				errs[i] = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
			}
		}()
		errs[i] = fn(i)
	}
	if n == 1 {
		call(0) // the usual case needs no goroutine
		return errs
	}
	var g errgroup.Group
	g.SetLimit(width)
	for i := range n {
		g.Go(func() error {
			call(i)
			return nil
		})
	}
	_ = g.Wait() // the errors are in errs
	return errs
}
