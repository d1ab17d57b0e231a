package doctor

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// fineStep is XC's default step for metrics.
const fineStep = 5 * time.Minute

// withTraffic runs an experiment on a site that has a sampled request. It gets the hour that
// ends just after the newest one, on a multiple of fineStep.
func (p *prober) withTraffic(experiment func(site object.Ref, hour logs.Window) Result) []Result {
	return p.onFirstSiteWithData(func(site *waap.Site) Result {
		served := filter(p.samples[accessLogs].records, func(r logs.Bare) bool { return r.Access().LoadBalancerRef() == site.Ref })
		if len(served) == 0 {
			return noData("no sampled load balancer has traffic")
		}
		end := slices.MaxFunc(served, byTime).Time.Add(fineStep).Truncate(fineStep)
		return experiment(site.Ref, logs.Window{Start: end.Add(-time.Hour), End: end})
	})
}

func hasRequests(point xc.Point) bool { return point.Values[xc.RequestRate] > 0 }

func metrics(ctx context.Context, p *prober) []Result {
	return p.withTraffic(func(site object.Ref, hour logs.Window) Result {
		points, step, err := p.XC.Metrics(ctx, site, hour.Start, hour.End, time.Minute)
		if err != nil {
			return readFailed(err)
		}
		withRate := len(filter(points, hasRequests))
		if withRate == 0 && step > fineStep {
			return noData("XC's step is too long to show that request")
		}
		return confirmedIf(withRate > 0, "%d of %d points around a logged request have a rate, at a step of %v", withRate, len(points), step)
	})
}

// metricsOfAllSites looks for a load balancer that has a request rate among the rates of its namespace.
func metricsOfAllSites(ctx context.Context, p *prober) []Result {
	return p.withTraffic(func(site object.Ref, hour logs.Window) Result {
		own, _, err := p.XC.Metrics(ctx, site, hour.Start, hour.End, fineStep)
		if err != nil {
			return readFailed(err)
		}
		if !slices.ContainsFunc(own, hasRequests) {
			return noData("the load balancer has no request rate under its own name either")
		}
		sampling := xc.Sampling{Start: hour.Start, End: hour.End, Step: fineStep, Range: fineStep}
		listed, _, err := p.listedRates(ctx, site, sampling)
		if err != nil {
			return refutedIfRejected(err)
		}
		isListed := slices.ContainsFunc(listed, hasRequests)
		return confirmedIf(isListed, "a load balancer with a request rate is among those of its namespace: %t", isListed)
	})
}

// metricsRange compares one point whose range is an hour with the average of that hour's points.
func metricsRange(ctx context.Context, p *prober) []Result {
	const tolerance = 0.2 // a rate is extrapolated from the samples in its range
	return p.withTraffic(func(site object.Ref, hour logs.Window) Result {
		inSteps := xc.Sampling{Start: hour.Start.Add(fineStep), End: hour.End, Step: fineStep, Range: fineStep}
		steps, step, err := p.listedRates(ctx, site, inSteps)
		if err != nil {
			return readFailed(err)
		}
		if step != fineStep || !slices.ContainsFunc(steps, hasRequests) {
			return noData("XC gave no rate for each five minutes")
		}
		var average float64
		for _, point := range steps {
			average += point.Values[xc.RequestRate] * fineStep.Hours()
		}
		isAverage := func(rate float64) bool { return math.Abs(rate-average) <= tolerance*average }

		inOnePoint := xc.Sampling{Start: hour.End.Add(-time.Minute), End: hour.End, Step: time.Minute, Range: time.Hour}
		whole, _, err := p.listedRates(ctx, site, inOnePoint)
		if err != nil {
			return refutedIfRejected(err)
		}
		got := lastRate(whole)
		if isAverage(got) && isAverage(lastRate(steps)) {
			return noData("the traffic is so even that every range gives the same rate")
		}
		return confirmedIf(isAverage(got), "an hour's points average %.3g requests a second, and one point for the hour has %.3g", average, got)
	})
}

// listedRates asks for the request rates of a whole namespace, as the briefing does. It returns
// those of one load balancer, and the step that XC used.
func (p *prober) listedRates(ctx context.Context, site object.Ref, sampling xc.Sampling) ([]xc.Point, time.Duration, error) {
	var found []xc.Point
	step, err := p.XC.RequestRates(ctx, site.Namespace, sampling, func(name string, points []xc.Point) {
		if name == site.Name {
			found = points
		}
	})
	return found, step, err
}

func lastRate(points []xc.Point) float64 {
	if len(points) == 0 {
		return 0
	}
	return points[len(points)-1].Values[xc.RequestRate]
}
