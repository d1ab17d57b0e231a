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

// A Point describes the step that ends at Until. A metric for which XC gave no number
// is left out of Values, and must not be read as zero.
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
	host := waap.VirtualHostPrefix + lb.Name
	metrics := []Metric{RequestRate, ClientErrorRate, ServerErrorRate, Latency, OriginLatency, LatencyP99}
	body := graphRequest(lb.Namespace, Sampling{Start: start, End: end, Step: step, Range: step}, metrics)
	body["label_filter"] = []object.Doc{{"label": "LABEL_VHOST", "op": "EQ", "value": host}}
	var points []Point
	usedStep, err := r.serviceGraph(ctx, Query{Namespace: lb.Namespace, Body: body, About: "the metrics of " + lb.ID()}, func(node graphNode) {
		if node.ID.Host == host {
			points = node.points()
		}
	})
	return points, max(step, usedStep), err
}

// A Sampling asks for a point at every Step from Start to End. Each point is an average
// over the Range that ends at it.
type Sampling struct {
	Start, End  time.Time
	Step, Range time.Duration
}

// RequestRates calls visit with the [RequestRate] of each HTTP load balancer of a namespace
// that had traffic, oldest point first. After a retry it may visit one again. Unlike the
// access logs, the rate is not sampled. It returns the step between the points, which XC
// may make longer than was asked.
func (r *Reader) RequestRates(ctx context.Context, namespace string, sampling Sampling, visit func(loadBalancer string, points []Point)) (time.Duration, error) {
	body := graphRequest(namespace, sampling, []Metric{RequestRate})
	usedStep, err := r.serviceGraph(ctx, Query{Namespace: namespace, Body: body, About: "the request rates of " + namespace}, func(node graphNode) {
		if name, isLoadBalancer := strings.CutPrefix(node.ID.Host, waap.VirtualHostPrefix); isLoadBalancer {
			visit(name, node.points())
		}
	})
	return max(sampling.Step, usedStep), err
}

func graphRequest(namespace string, s Sampling, metrics []Metric) object.Doc {
	minutes := func(d time.Duration) string { return fmt.Sprintf("%.0fm", d.Minutes()) }
	body := object.Doc{
		"namespace": namespace, "start_time": rfc3339(s.Start), "end_time": rfc3339(s.End),
		"step": minutes(s.Step), "range": minutes(s.Range), "group_by": []string{"VHOST"},
	}
	// A tenant may have a virtual host's series on either side of its node in the graph.
	object.Set(body, object.Doc{"downstream": metrics, "upstream": metrics}, "field_selector", "node", "metric")
	return body
}

// A graphNode is the metrics of one virtual host.
type graphNode struct {
	ID struct {
		Host string `json:"vhost"`
	} `json:"id"`
	Data struct {
		Metric struct {
			Downstream []metricSeries `json:"downstream"`
			Upstream   []metricSeries `json:"upstream"`
		} `json:"metric"`
	} `json:"data"`
}

func (n graphNode) points() []Point {
	return pointsOf(oneSeriesPerMetric(n.Data.Metric.Downstream, n.Data.Metric.Upstream))
}

// serviceGraph passes each node that has metrics to visit as it arrives, since a namespace
// may have thousands. It returns the step that XC says it used.
func (r *Reader) serviceGraph(ctx context.Context, query Query, visit func(graphNode)) (time.Duration, error) {
	query.Op = catalog.ServiceGraph
	req, err := r.request(query)
	if err != nil {
		return 0, err
	}
	var step string
	err = r.client.stream(ctx, r.token, req, func(reply *streamedReply, member string) error {
		switch {
		case member == "step":
			return object.DecodeNext(reply.dec, &step)
		case member != "data" || reply.dec.PeekKind() != '{':
			return reply.dec.SkipValue()
		}
		return eachMember(reply.dec, func(member string) error {
			if member != "nodes" {
				return reply.dec.SkipValue()
			}
			return eachItem(reply, func(node graphNode) error {
				if len(node.Data.Metric.Downstream)+len(node.Data.Metric.Upstream) > 0 {
					visit(node)
				}
				return nil
			})
		})
	})
	return parseInterval(step), err
}

// oneSeriesPerMetric returns the series of the clients' side, and that of the origins' side for each
// metric that has no points there. Both count the same requests, so they are never added.
func oneSeriesPerMetric(downstream, upstream []metricSeries) []metricSeries {
	series := slices.DeleteFunc(downstream, func(s metricSeries) bool { return len(s.Value.Points) == 0 })
	for _, other := range upstream {
		sameMetric := func(s metricSeries) bool { return s.Type == other.Type }
		if !slices.ContainsFunc(series, sameMetric) {
			series = append(series, other)
		}
	}
	return series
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
