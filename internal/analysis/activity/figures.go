package activity

import (
	"encoding/json"
	"math"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// The names of the figures.
const (
	Requests      = "requests"
	ClientErrors  = "errors_4xx"
	ServerErrors  = "errors_5xx"
	Latency       = "latency_ms"
	OriginLatency = "origin_latency_ms"
	LatencyP99    = "latency_p99_ms"
)

var (
	rates     = map[xc.Metric]string{xc.RequestRate: Requests, xc.ClientErrorRate: ClientErrors, xc.ServerErrorRate: ServerErrors}
	latencies = map[xc.Metric]string{xc.Latency: Latency, xc.OriginLatency: OriginLatency, xc.LatencyP99: LatencyP99}
)

// Figures are measures of traffic, by name. One for which XC gave no number is absent, and not zero.
type Figures map[string]float64

// MarshalJSON rounds the figures. Rounding any earlier would lose the fractions of quiet steps from the totals.
func (f Figures) MarshalJSON() ([]byte, error) {
	rounded := map[string]float64{}
	for name, value := range f {
		rounded[name] = math.Round(value)
	}
	return json.Marshal(rounded)
}

func figuresOf(p xc.Point, step time.Duration) Figures {
	const millisecondsPerSecond = 1000
	figures := Figures{}
	for metric, value := range p.Values {
		if name, ok := rates[metric]; ok {
			figures[name] = value * step.Seconds()
		} else if name, ok := latencies[metric]; ok {
			figures[name] = value * millisecondsPerSecond
		}
	}
	return figures
}

// total adds the counts up, and weighs each step's latency by its requests.
func total(steps []Step) Figures {
	all := Figures{}
	weights := Figures{}
	for _, step := range steps {
		requests := step.Figures[Requests]
		for name, value := range step.Figures {
			switch name {
			case LatencyP99:
				all[name] = max(all[name], value)
			case Latency, OriginLatency:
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
			all[name] /= weight
		}
	}
	return all
}
