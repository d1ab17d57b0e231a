package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxPoints = 11000

// timeline is the part of a metrics request that says at which times it wants points.
type timeline struct {
	period
	Step  string `json:"step"`
	Range string `json:"range"`
}

// A sampler makes a metric's series. It has a point at each multiple of its step, so the last can be up to a
// step before the end that was asked for. Every point looks back over lookback,
// so the first describes time before the window.
type sampler struct {
	window
	step, lookback time.Duration
}

// measure reduces the records of a span of time to a number.
type measure func(records []*record, span time.Duration) float64

func (tl timeline) sampler(o Options) (sampler, error) {
	w, err := tl.window()
	if err != nil {
		return sampler{}, err
	}
	step, stepErr := parseInterval(cmp.Or(tl.Step, w.end.Sub(w.start).String()))
	lookback, lookbackErr := parseInterval(cmp.Or(tl.Range, "5m"))
	if err := errors.Join(stepErr, lookbackErr); err != nil {
		return sampler{}, err
	}
	step = max(step, o.MinStep)
	if o.Quirks.RangeIsStep {
		lookback = step
	}
	w.start = onGrid(w.start, step)
	w.end = onGrid(w.end, step)
	if w.end.Sub(w.start)/step > maxPoints {
		return sampler{}, fmt.Errorf("exceeded maximum resolution of %d points", maxPoints)
	}
	return sampler{window: w, step: step, lookback: lookback}, nil
}

// onGrid rounds t down to a multiple of step since the epoch.
func onGrid(t time.Time, step time.Duration) time.Time {
	return time.UnixMilli(t.UnixMilli() / step.Milliseconds() * step.Milliseconds())
}

// stepText is how a response gives the step that was used: in the request's spelling if
// that step was used, or else in seconds.
func stepText(asked string, used time.Duration) string {
	if step, _ := parseInterval(asked); step == used {
		return asked
	}
	return fmt.Sprintf("%ds", used/time.Second)
}

// parseInterval is parseStep with days, which metrics accept and logs do not.
func parseInterval(text string) (time.Duration, error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		hours, err := parseStep(days + "h")
		return 24 * hours, err
	}
	return parseStep(text)
}

// covered returns the time that the points describe, with the first one's lookback.
func (s sampler) covered() window { return window{s.start.Add(-s.lookback), s.end} }

func (s sampler) points(log []*record, m measure) []Doc {
	var points []Doc
	for t := s.start; !t.After(s.end); t = t.Add(s.step) {
		lookedAt := window{t.Add(time.Nanosecond - s.lookback), t}
		value := m(lookedAt.slice(log), s.lookback)
		points = append(points, Doc{"timestamp": t.Unix(), "value": strconv.FormatFloat(value, 'f', -1, 64), "trend_value": nil})
	}
	return points
}

// number reads a JSON number, or a string that holds one. What is missing counts as 0.
func number(v any) float64 {
	n, _ := strconv.ParseFloat(fmt.Sprint(v), 64)
	return n
}

// numberColumn returns a function that reads a record's value for key as a number.
func numberColumn(key string) func(*record) float64 {
	return column(key, func(found []string) float64 { return number(strings.Join(found, "")) })
}

// count measures the requests that the records matching filter stand for.
func count(filter string) measure {
	q, err := parseQuery(filter)
	must(err)
	return func(records []*record, _ time.Duration) (total float64) {
		sampleRate := numberColumn("sample_rate")
		for _, r := range q.keep(records) {
			total += 1 / cmp.Or(sampleRate(r), 1)
		}
		return total
	}
}

func rate(filter string) measure {
	total := count(filter)
	return func(records []*record, span time.Duration) float64 { return total(records, span) / span.Seconds() }
}

func mean(key string) measure {
	return func(records []*record, _ time.Duration) (average float64) {
		value := numberColumn(key)
		for _, r := range records {
			average += value(r) / float64(len(records))
		}
		return average
	}
}

func percentile(p int) measure {
	return func(records []*record, _ time.Duration) float64 {
		if len(records) == 0 {
			return 0
		}
		durations := make([]float64, len(records))
		duration := numberColumn("total_duration_seconds")
		for i, r := range records {
			durations[i] = duration(r)
		}
		slices.Sort(durations)
		return durations[len(durations)*p/100]
	}
}

func firewallMetric(name string) (Source, measure) {
	switch name {
	case "TOTAL_REQUESTS":
		return AccessLogs, count(`{}`)
	case "ATTACKED_REQUESTS":
		return Events, count(`{req_id=~".+"}`)
	case "BLOCKED_REQUESTS":
		return Events, count(`{action="block"}`)
	case "BOT_DETECTION":
		return Events, count(`{bot_info.classification=~".+"}`)
	}
	return "", nil
}

func (t *Tenant) firewallMetrics(c call) (Doc, error) {
	var req struct {
		timeline
		Fields  []string `json:"field_selector"`
		GroupBy []string `json:"group_by"`
		Filter  string   `json:"filter"`
	}
	if err := decode(c.Body, &req); err != nil {
		return nil, err
	}
	s, samplerErr := req.sampler(t.options)
	q, queryErr := parseQuery(req.Filter)
	if err := errors.Join(samplerErr, queryErr); err != nil {
		return nil, err
	}
	keys := map[string]string{
		"NAMESPACE": "namespace", "VIRTUAL_HOST": "vh_name", "BOT_CLASSIFICATION": "bot_info.classification", "EVENT_TYPE": "sec_event_type",
	}
	for i := range q {
		q[i].key = keys[q[i].key]
	}
	var groupKeys []string
	for _, label := range req.GroupBy {
		groupKeys = append(groupKeys, keys[label])
	}
	data := []Doc{}
	for _, field := range req.Fields {
		source, m := firewallMetric(field)
		if m == nil {
			return nil, fmt.Errorf("unknown value %q for enum MetricType", field)
		}
		groups := groupBy(q.filter(t.records(source, c.namespace), s.covered()), groupKeys...)
		series := []Doc{}
		for _, joined := range slices.Sorted(maps.Keys(groups)) {
			series = append(series, Doc{"key": labelled(req.GroupBy, joined), "value": s.points(groups[joined], m)})
		}
		data = append(data, Doc{"type": field, "unit": "UNIT_COUNT", "data": series})
	}
	return Doc{"data": data, "step": stepText(req.Step, s.step)}, nil
}

func graphMetric(name string) (unit string, m measure) {
	switch strings.TrimPrefix(name, "HTTP_") {
	case "REQUEST_RATE":
		return "UNIT_REQUESTS_PER_SECOND", rate(`{}`)
	case "ERROR_RATE":
		return "UNIT_ERRORS_PER_SECOND", rate(`{rsp_code_class=~"4xx|5xx"}`)
	case "ERROR_RATE_4XX":
		return "UNIT_ERRORS_PER_SECOND", rate(`{rsp_code_class="4xx"}`)
	case "ERROR_RATE_5XX":
		return "UNIT_ERRORS_PER_SECOND", rate(`{rsp_code_class="5xx"}`)
	case "RESPONSE_LATENCY":
		return "UNIT_SECONDS", mean("total_duration_seconds")
	case "RESPONSE_LATENCY_PERCENTILE_50":
		return "UNIT_SECONDS", percentile(50)
	case "RESPONSE_LATENCY_PERCENTILE_90":
		return "UNIT_SECONDS", percentile(90)
	case "RESPONSE_LATENCY_PERCENTILE_99":
		return "UNIT_SECONDS", percentile(99)
	case "APP_LATENCY":
		return "UNIT_SECONDS", mean("time_to_first_upstream_rx_byte")
	}
	return "", nil
}

type labelFilter struct{ Label, Op, Value string }

func (f labelFilter) on(key string) matcher {
	return matcher{key: key, accepts: func(value string) bool { return value == f.Value }, negated: f.Op == "NEQ"}
}

// serviceGraph gives a node for each virtual host that had traffic, or one for all.
func (t *Tenant) serviceGraph(c call) (Doc, error) {
	var req struct {
		timeline
		Fields  Doc           `json:"field_selector"`
		GroupBy []string      `json:"group_by"`
		Filters []labelFilter `json:"label_filter"`
	}
	if err := decode(c.Body, &req); err != nil {
		return nil, err
	}
	s, err := req.sampler(t.options)
	if err != nil {
		return nil, err
	}
	var q query
	for _, f := range req.Filters {
		if f.Label == "LABEL_VHOST" {
			q = append(q, f.on("vh_name"))
		}
	}
	side := "downstream"
	if t.options.Quirks.UpstreamMetrics {
		side = "upstream"
	}
	var groupKeys []string
	if slices.Contains(req.GroupBy, "VHOST") {
		groupKeys = []string{"vh_name"}
	}
	groups := groupBy(q.filter(t.records(AccessLogs, c.namespace), s.covered()), groupKeys...)
	if t.options.Quirks.MetricsNeedHost && len(q) == 0 {
		groups = nil
	}
	nodes := []Doc{}
	for _, vh := range slices.Sorted(maps.Keys(groups)) {
		series := []Doc{}
		for _, name := range values(req.Fields, "node.metric."+side) {
			if unit, m := graphMetric(name); m != nil {
				if unit == "UNIT_SECONDS" && t.options.MislabelledLatencies {
					unit = "UNIT_MILLISECONDS"
				}
				series = append(series, Doc{"type": name, "unit": unit, "value": Doc{"raw": s.points(groups[vh], m)}})
			}
		}
		metric := Doc{"downstream": []Doc{}, "upstream": []Doc{}}
		metric[side] = series
		nodes = append(nodes, Doc{
			"id":   Doc{"namespace": c.namespace, "vhost": vh},
			"data": Doc{"metric": metric},
		})
	}
	return Doc{"data": Doc{"nodes": nodes, "edges": []any{}}, "step": stepText(req.Step, s.step)}, nil
}
