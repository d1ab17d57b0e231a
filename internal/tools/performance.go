package tools

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	performanceSteps = 12
	// shortestStep is XC's own default range. A shorter one may hold no sample.
	shortestStep = 5 * time.Minute
)

// Our names for XC's metrics.
const (
	requestCount  = "requests"
	clientErrors  = "errors_4xx"
	serverErrors  = "errors_5xx"
	meanLatency   = "latency_ms"
	originLatency = "origin_latency_ms"
	slowLatency   = "latency_p99_ms"
)

var (
	rateMetrics = map[string]string{
		"HTTP_REQUEST_RATE": requestCount, "HTTP_ERROR_RATE_4XX": clientErrors, "HTTP_ERROR_RATE_5XX": serverErrors,
	}
	latencyMetrics = map[string]string{
		"HTTP_RESPONSE_LATENCY": meanLatency, "HTTP_APP_LATENCY": originLatency, "HTTP_RESPONSE_LATENCY_PERCENTILE_99": slowLatency,
	}
)

type performanceArgs struct {
	LoadBalancerArgs
	tool.Window
}

type performance struct {
	LoadBalancer string            `json:"load_balancer"`
	Window       logs.Window       `json:"window"`
	Step         string            `json:"step"`
	Overall      figures           `json:"overall,omitempty"`
	Steps        []performanceStep `json:"steps"`
	Note         string            `json:"note"`
}

type performanceStep struct {
	Until   time.Time `json:"until"`
	Figures figures   `json:"figures"`
}

// figures lack a metric for which XC gave no number, since that is not zero.
type figures map[string]float64

type metricSeries struct {
	Type  string `json:"type"`
	Unit  string `json:"unit"`
	Value struct {
		Points []struct {
			Time  float64 `json:"timestamp"`
			Value string  `json:"value"`
		} `json:"raw"`
	} `json:"value"`
}

func getPerformance(ctx context.Context, call *tool.Call, in performanceArgs) (performance, error) {
	window, err := call.Window(in.Window, time.Hour)
	if err != nil {
		return performance{}, err
	}
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return performance{}, err
	}
	step := max(shortestStep, roundUp(window.Length()/performanceSteps, time.Minute))
	window.Start = window.End.Add(-roundUp(window.Length(), step))
	result := performance{LoadBalancer: lb.ID(), Window: window, Step: fmt.Sprintf("%.0fm", step.Minutes())}
	series, err := readMetrics(ctx, call, lb.Ref, window, result.Step)
	result.Steps = performanceByStep(series, window, step)
	result.Overall = overall(result.Steps)
	result.Note = "Counts are estimated from rates. The overall p99 is that of the worst step."
	if len(result.Steps) == 0 {
		result.Note = "XC has no metrics for it in this window: it had no traffic, or they are no longer kept."
	}
	return result, err
}

func roundUp(d, unit time.Duration) time.Duration { return (d + unit - 1).Truncate(unit) }

func readMetrics(ctx context.Context, call *tool.Call, lb object.Ref, window logs.Window, step string) ([]metricSeries, error) {
	host := waap.VirtualHostPrefix + lb.Name
	body := object.Doc{
		"namespace": lb.Namespace, "start_time": logs.Stamp(window.Start), "end_time": logs.Stamp(window.End), "step": step, "range": step,
		"group_by": []string{"VHOST"}, "label_filter": []object.Doc{{"label": "LABEL_VHOST", "op": "EQ", "value": host}},
	}
	types := slices.Concat(slices.Sorted(maps.Keys(rateMetrics)), slices.Sorted(maps.Keys(latencyMetrics)))
	object.Set(body, types, "field_selector", "node", "metric", "downstream")
	var reply struct {
		Data struct {
			Nodes []struct {
				ID struct {
					Host string `json:"vhost"`
				} `json:"id"`
				Data struct {
					Metric struct {
						Downstream []metricSeries `json:"downstream"`
					} `json:"metric"`
				} `json:"data"`
			} `json:"nodes"`
		} `json:"data"`
	}
	err := call.XC.Query(ctx, xc.Query{Op: catalog.ServiceGraph, Namespace: lb.Namespace, Body: body, About: "the metrics of " + lb.ID()}, &reply)
	var series []metricSeries
	for _, node := range reply.Data.Nodes {
		if node.ID.Host == host {
			series = append(series, node.Data.Metric.Downstream...)
		}
	}
	return series, err
}

func performanceByStep(series []metricSeries, window logs.Window, step time.Duration) []performanceStep {
	byTime := map[int64]figures{}
	for _, s := range series {
		name, scale := latencyMetrics[s.Type], 1.0
		if rate, ok := rateMetrics[s.Type]; ok {
			name, scale = rate, step.Seconds()
		} else if s.Unit == "UNIT_SECONDS" {
			scale = 1000
		}
		for _, point := range s.Value.Points {
			// A point looks back, so the one at the start is about the time before it.
			until := int64(point.Time)
			value, err := strconv.ParseFloat(point.Value, 64)
			if err != nil || math.IsNaN(value) || math.IsInf(value, 0) || name == "" || until <= window.Start.Unix() {
				continue
			}
			if byTime[until] == nil {
				byTime[until] = figures{}
			}
			byTime[until][name] = math.Round(value * scale)
		}
	}
	steps := []performanceStep{}
	for _, until := range slices.Sorted(maps.Keys(byTime)) {
		steps = append(steps, performanceStep{time.Unix(until, 0).UTC(), byTime[until]})
	}
	return steps
}

// overall adds the counts up, and weighs each step's latency by its requests.
func overall(steps []performanceStep) figures {
	all, weights := figures{}, figures{}
	for _, step := range steps {
		requests := step.Figures[requestCount]
		for name, value := range step.Figures {
			switch name {
			case slowLatency:
				all[name] = max(all[name], value)
			case meanLatency, originLatency:
				all[name] += value * requests
				weights[name] += requests
			default:
				all[name] += value
			}
		}
	}
	for name, weight := range weights {
		if weight == 0 {
			delete(all, name)
		} else {
			all[name] = math.Round(all[name] / weight)
		}
	}
	return all
}
