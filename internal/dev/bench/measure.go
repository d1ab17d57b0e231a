package main

import (
	"context"
	"fmt"
	"os"
	"slices"
)

// warm measures calls over stdio, after some that do not count.
func warm(ctx context.Context, w workload) (sample, error) {
	return w.overStdio(ctx, func(p *process) (sample, error) { return p.warmCost(p.call) })
}

// warmWithNoOpenPlans returns [warm] for calls that plan. It first removes the folders that hold open
// plans, since those outlive their process and a user may have only 100.
func warmWithNoOpenPlans(folders ...string) func(context.Context, workload) (sample, error) {
	return func(ctx context.Context, w workload) (sample, error) {
		for _, folder := range folders {
			if err := os.RemoveAll(folder); err != nil {
				return nil, err
			}
		}
		return warm(ctx, w)
	}
}

// cold measures the first calls of a process over stdio.
func cold(ctx context.Context, w workload) (sample, error) {
	return w.overStdio(ctx, func(p *process) (sample, error) { return p.cost(p.call) })
}

// coldWithRequests is cold, and also counts the requests that reach XC.
func (l *lab) coldWithRequests(ctx context.Context, w workload) (sample, error) {
	before := l.requests.Load()
	taken, err := cold(ctx, w)
	if err == nil {
		taken["requests"] = float64(l.requests.Load() - before)
	}
	return taken, err
}

// allAtOnce sends all of a workload's calls before it reads an answer.
func allAtOnce(ctx context.Context, w workload) (sample, error) {
	return w.overStdio(ctx, func(p *process) (sample, error) {
		return p.cost(func(times int) error {
			for id := range times {
				if _, err := p.stdin.Write(p.callRequest(1 + id)); err != nil {
					return err
				}
			}
			for range times {
				reply, err := p.stdout.ReadBytes('\n')
				if err != nil {
					return err
				}
				if err := p.check(reply); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// A sample is the measures of one process, by name.
type sample map[string]float64

// samples are the measures of one workload over all rounds, by name.
type samples map[string]series

func (s samples) add(round sample) {
	for name, value := range round {
		s[name] = append(s[name], value)
	}
}

// measureRounds measures the workloads in turn, in one order and then in the other.
func measureRounds(ctx context.Context, rounds int, measure func(context.Context, workload) (sample, error), workloads ...workload) ([]samples, error) {
	results := make([]samples, len(workloads))
	order := make([]int, len(workloads))
	for i := range workloads {
		results[i] = samples{}
		order[i] = i
	}
	for range rounds {
		for _, i := range order {
			taken, err := measure(ctx, workloads[i])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", workloads[i].tool, err)
			}
			results[i].add(taken)
		}
		slices.Reverse(order)
	}
	return results, nil
}
