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
	results := make([]Result[T, R], len(items))
	var g errgroup.Group
	g.SetLimit(width)
	for i, item := range items {
		r := &results[i]
		r.Item = item
		g.Go(func() error {
			// The pipeline's recover does not reach this goroutine.
			defer func() {
				if p := recover(); p != nil {
					r.Err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
				}
			}()
			r.Value, r.Err = fn(item)
			return nil
		})
	}
	_ = g.Wait() // the errors are in the results
	return results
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
