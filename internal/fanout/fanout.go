// Package fanout runs independent reads side by side, so that one failure, or
// one panic, costs only its own result.
package fanout

import (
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
	if len(items) == 1 {
		results[0].fill(items[0], fn) // the usual case needs no goroutine
		return results
	}
	var g errgroup.Group
	g.SetLimit(width)
	for i, item := range items {
		g.Go(func() error {
			results[i].fill(item, fn)
			return nil
		})
	}
	_ = g.Wait() // the errors are in the results
	return results
}

func (r *Result[T, R]) fill(item T, fn func(T) (R, error)) {
	// The pipeline's recover does not reach other goroutines.
	defer func() {
		if p := recover(); p != nil {
			r.Err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	r.Item = item
	r.Value, r.Err = fn(item)
}

// All runs every step and returns the error of the first that failed.
func All(steps ...func() error) error {
	for _, r := range Map(steps, func(step func() error) (struct{}, error) { return struct{}{}, step() }) {
		if r.Err != nil {
			return r.Err
		}
	}
	return nil
}
