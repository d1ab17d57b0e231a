package xc

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Metric is one of XC's measures of a load balancer's traffic.
type Metric string

// Rates are per second. Latencies are in seconds whatever unit a reply names: that is
// often UNIT_MILLISECONDS only because it is the enum's zero.
const (
	RequestRate     Metric = "HTTP_REQUEST_RATE"
	ClientErrorRate Metric = "HTTP_ERROR_RATE_4XX"
	ServerErrorRate Metric = "HTTP_ERROR_RATE_5XX"
	Latency         Metric = "HTTP_RESPONSE_LATENCY"
	OriginLatency   Metric = "HTTP_APP_LATENCY"
	LatencyP99      Metric = "HTTP_RESPONSE_LATENCY_PERCENTILE_99"
)

// A Point describes the step that ends at Until. It lacks a metric for which XC
// gave no number, since that is not zero.
type Point struct {
	Until  time.Time
	Values map[Metric]float64
}

type metricSeries struct {
	Type  Metric `json:"type"`
	Value struct {
		Points []struct {
			Time  float64 `json:"timestamp"`
			Value string  `json:"value"`
		} `json:"raw"`
	} `json:"value"`
}

// Metrics returns a load balancer's points, oldest first, and the step between them.
// XC may choose a longer step than was asked, and put points on multiples of it.
func (r *Reader) Metrics(ctx context.Context, lb object.Ref, start, end time.Time, step time.Duration) ([]Point, time.Duration, error) {
	host, interval := waap.VirtualHostPrefix+lb.Name, fmt.Sprintf("%.0fm", step.Minutes())
	body := object.Doc{
		"namespace": lb.Namespace, "start_time": stamp(start), "end_time": stamp(end), "step": interval, "range": interval,
		"group_by": []string{"VHOST"}, "label_filter": []object.Doc{{"label": "LABEL_VHOST", "op": "EQ", "value": host}},
	}
	object.Set(body, []Metric{RequestRate, ClientErrorRate, ServerErrorRate, Latency, OriginLatency, LatencyP99}, "field_selector", "node", "metric", "downstream")
	var reply struct {
		Step string `json:"step"`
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
	err := r.Query(ctx, Query{Op: catalog.ServiceGraph, Namespace: lb.Namespace, Body: body, About: "the metrics of " + lb.ID()}, &reply)
	var series []metricSeries
	for _, node := range reply.Data.Nodes {
		if node.ID.Host == host {
			series = append(series, node.Data.Metric.Downstream...)
		}
	}
	return pointsOf(series), max(step, parseInterval(reply.Step)), err
}

// parseInterval reads 7200s, 30m or 1d. It returns 0 for anything else.
func parseInterval(text string) time.Duration {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		return 24 * parseInterval(days+"h")
	}
	length, _ := time.ParseDuration(text)
	return length
}

func pointsOf(series []metricSeries) []Point {
	byTime := map[int64]map[Metric]float64{}
	for _, s := range series {
		for _, point := range s.Value.Points {
			value, err := strconv.ParseFloat(point.Value, 64)
			if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
				continue
			}
			until := int64(point.Time)
			if byTime[until] == nil {
				byTime[until] = map[Metric]float64{}
			}
			byTime[until][s.Type] = value
		}
	}
	var points []Point
	for _, until := range slices.Sorted(maps.Keys(byTime)) {
		points = append(points, Point{time.Unix(until, 0).UTC(), byTime[until]})
	}
	return points
}
