package activity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	maxSteps = 30
	// usualStep is XC's own default, and finestStep the shortest that is asked for.
	usualStep  = 5 * time.Minute
	finestStep = time.Minute
)

// A Performance is a load balancer's traffic in a window.
type Performance struct {
	LoadBalancer string `json:"load_balancer"`
	// Window is what was measured: the one asked for, as nearly as XC's steps allow.
	Window  logs.Window `json:"window"`
	Step    string      `json:"step"`
	Overall Figures     `json:"overall,omitempty"`
	// Steps are each as long as Step, except the first and the last, which may be shorter.
	Steps []Step `json:"steps"`
	Note  string `json:"note"`
}

// A Step is the traffic of one stretch of the window.
type Step struct {
	From    time.Time `json:"from"`
	Until   time.Time `json:"until"`
	Figures Figures   `json:"figures"`
}

// MeasurePerformance reports on a window. Each request in it counts once, whatever step XC
// answers with.
func MeasurePerformance(ctx context.Context, reader *xc.Reader, lb object.Ref, window logs.Window) (Performance, error) {
	latest := roundDown(window.End, usualStep).Add(-usualStep)
	if window.Start.After(latest) {
		window.Start = latest // less than one whole step may hold no sample
	}
	m := meter{reader: reader, lb: lb}
	middle, err := m.wholeSteps(ctx, window, max(usualStep, window.Step(maxSteps)))
	if err == nil && middle.Length() <= 0 {
		// XC keeps nothing as fine as the window, so give the steps around it.
		window = logs.Window{Start: roundDown(window.Start, middle.step), End: roundDown(window.End.Add(middle.step-1), middle.step)}
		middle, err = m.wholeSteps(ctx, window, middle.step)
	}
	if err != nil {
		return Performance{}, err
	}
	all, err := m.withEdges(ctx, window, middle)
	report := Performance{
		LoadBalancer: lb.ID(), Window: all.Window, Step: fmt.Sprintf("%.0fm", middle.step.Minutes()),
		Overall: total(all.steps), Steps: append([]Step{}, all.steps...),
		Note: "Counts are estimated from rates. The overall p99 is that of the worst step.",
	}
	if len(all.steps) == 0 {
		report.Window = window
		report.Note = "XC has no metrics for it in this window: it had no traffic, or they are no longer kept."
	}
	return report, err
}

// A meter reads the metrics of one load balancer.
type meter struct {
	reader *xc.Reader
	lb     object.Ref
}

// A stretch is a window that has been measured in steps of one length.
type stretch struct {
	logs.Window
	step  time.Duration
	steps []Step
}

// roundDown rounds a time down to a multiple of the step since 1970, which is where XC puts its points.
func roundDown(t time.Time, step time.Duration) time.Time {
	return t.Add(-time.Duration(t.UnixNano()) % step)
}

// wholeSteps measures the steps that lie wholly inside a window. If XC answers with
// a longer step it asks again, since each point must look back over all of its step.
func (m meter) wholeSteps(ctx context.Context, window logs.Window, step time.Duration) (stretch, error) {
	s := stretch{step: step}
	for isRetry := false; ; isRetry = true {
		s.Start = roundDown(window.Start.Add(s.step-1), s.step)
		s.End = roundDown(window.End, s.step)
		if s.Length() <= 0 {
			return s, nil
		}
		points, actual, err := m.reader.Metrics(ctx, m.lb, s.Start, s.End, s.step)
		if err != nil {
			return s, err
		}
		if actual > s.step && !isRetry {
			s.step = (actual + time.Minute - 1).Truncate(time.Minute)
			continue
		}
		for _, p := range points {
			// A point measures the step that ends at it, so the one at the start lies outside the window.
			if p.Until.After(s.Start) {
				s.steps = append(s.steps, Step{p.Until.Add(-actual), p.Until, figuresOf(p, actual)})
			}
		}
		return s, nil
	}
}

// withEdges adds what a window has before and after its whole steps, measured in finer
// ones, as one step on each side. Without them, the newest traffic would be left out.
func (m meter) withEdges(ctx context.Context, window logs.Window, middle stretch) (stretch, error) {
	finer := usualStep
	switch {
	case middle.step <= finestStep:
		return middle, nil
	case middle.step <= usualStep:
		finer = finestStep
	}
	if middle.Length() < 0 { // the window lies inside one step
		middle.Window = logs.Window{Start: window.Start, End: window.Start}
	}
	head := logs.Window{Start: window.Start, End: middle.Start}
	tail := logs.Window{Start: middle.End, End: window.End}
	edges := fanout.Map([]logs.Window{head, tail}, func(edge logs.Window) (stretch, error) {
		s, err := m.wholeSteps(ctx, edge, finer)
		if err != nil || s.step >= middle.step {
			return stretch{}, err
		}
		return m.withEdges(ctx, edge, s)
	})
	before := edges[0].Value
	after := edges[1].Value
	middle.steps = slices.Concat(before.asOneStep(), middle.steps, after.asOneStep())
	if before.Length() > 0 {
		middle.Start = before.Start
	}
	if after.Length() > 0 {
		middle.End = after.End
	}
	return middle, cmp.Or(edges[0].Err, edges[1].Err)
}

func (s stretch) asOneStep() []Step {
	if len(s.steps) == 0 {
		return nil
	}
	return []Step{{s.Start, s.End, total(s.steps)}}
}
