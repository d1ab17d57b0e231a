package sim

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const thatDay = `"start_time": "2026-03-01T00:00:00Z", "end_time": "2026-03-02T00:00:00Z"`

var midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// threeEvents are a, b and c, at 01:00, 01:30 and 03:00 of thatDay.
func threeEvents(t *testing.T) client {
	c := connect(t, New())
	c.AddRecords(Events, "prod",
		Visit{ID: "c", Time: midnight.Add(3 * time.Hour), Path: `/"a,b}`, Monitoring: true, ClientIP: "192.0.2.1"}.WAFEvent(),
		Visit{ID: "a", Time: midnight.Add(time.Hour), Path: "/cart", Signatures: []Signature{{ID: "1"}, {ID: "2"}, {ID: "2"}}}.WAFEvent(),
		Visit{ID: "b", Time: midnight.Add(90 * time.Minute), Path: "/cart/add", Signatures: []Signature{{ID: "2"}}}.WAFEvent(),
	)
	return c
}

func TestQueriesFilter(t *testing.T) {
	c := threeEvents(t)
	for query, want := range map[string]string{
		``: "c b a", `{}`: "c b a", `{action="block"}`: "b a", `{action!="block"}`: "c",
		`{ req_path =~ "/cart" }`: "a", `{req_path!~"/cart|/cart/.*"}`: "c", `{req_path="/\"a,b}"}`: "c",
		`{signatures.id="2", signatures.id!="1"}`: "b", `{no_active_detections="false"}`: "c b a",
		`{signature_id="2"}`: "", `{signature_id!="2"}`: "", `{action="Block"}`: "",
	} {
		t.Run(query, func(t *testing.T) {
			found(t, unpack(t, c.ok(catalog.SecurityEvents, "prod", fmt.Sprintf(`{%s, "query": %q}`, thatDay, query)), "events"), "req_id", want)
		})
	}
}

func TestMalformedSearchesAreRefused(t *testing.T) {
	t.Setenv(ExpressionsVariable, "") // one of them is a mistake on purpose
	c := threeEvents(t)
	for _, body := range []string{
		``, `{"query": "action=\"block\""}`, `{"query": "{rsp_code=200}"}`, `{"query": "{a=\"1\" b=\"2\"}"}`, `{"query": "{a=~\"(\"}"}`,
		`{"limit": 501}`, `{"sort": "newest"}`, `{"start_time": "yesterday"}`, `{"start_time": 5}`, `{"start_time": "9", "end_time": "8"}`,
		`{"aggs": {"x": {}}}`,
		`{"aggs": {"x": {"field_aggregation": {"field": "REQ_PATH"}}}}`,
		`{"aggs": {"x": {"field_aggregation": {"field": "URI", "topk": 101}}}}`,
		`{"aggs": {"x": {"field_aggregation": {"field": "URI", "sub_aggs": {"y": {"field_aggregation": {"field": "URI"}}}}}}}`,
		`{"aggs": {"x": {"date_aggregation": {"step": "1d"}}}}`,
		`{"aggs": {"x": {"multi_field_aggregation": {"field": "ASN_CITY"}}}}`,
	} {
		found(t, c.want(http.StatusBadRequest, catalog.SecurityEvents, "prod", body), "code", "3")
	}
	c.want(http.StatusBadRequest, catalog.AccessLogsAggregation, "prod", `{"aggs": {"x": {"field_aggregation": {"field": "URI"}}}}`)
	c.want(http.StatusBadRequest, catalog.AuditLogs, "prod", `{"aggs": {"x": {"cardinality_aggregation": {"field": "USER"}}}}`)
}

func TestWindows(t *testing.T) {
	c := threeEvents(t)
	c.AddRecords(Events, "prod", Visit{ID: "recent"}.WAFEvent(), Visit{ID: "earlier", Time: time.Now().Add(-11 * time.Minute)}.WAFEvent())
	for body, want := range map[string]string{
		`{}`:                                     "recent",
		`{"start_time": "2026-03-01T00:55:00Z"}`: "a",
		`{"end_time": "2026-03-01T01:35:00Z"}`:   "b",
		fmt.Sprintf(`{"start_time": "%d", "end_time": "%d", "sort": "ASCENDING"}`, midnight.Unix()+3600, midnight.Unix()+5400): "a b",
	} {
		found(t, unpack(t, c.ok(catalog.SecurityEvents, "prod", body), "events"), "req_id", want)
	}
}

func TestALongWindowIsA500WithItsCauseOnlyInTheDetails(t *testing.T) {
	c := threeEvents(t)
	c.Set(Options{MaxWindow: 24 * time.Hour})
	c.ok(catalog.SecurityEvents, "prod", `{`+thatDay+`}`)
	got := c.want(http.StatusInternalServerError, catalog.SecurityEvents, "prod", `{"start_time": "0", "end_time": "86401"}`)
	found(t, got, "message", "There was a server error in processing request")
	if detail := values(got, "details.value"); len(detail) != 1 || !strings.Contains(detail[0], "Query duration (end_time - start_time) cannot be > 24h") {
		t.Errorf("details: %q", detail)
	}
}

func TestScrollPagesUntilItsIDExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := threeEvents(t)
		found(t, c.ok(catalog.SecurityEvents, "prod", `{"limit": 2, `+thatDay+`}`), "scroll_id", "")
		first := c.ok(catalog.SecurityEvents, "prod", `{"limit": 2, "scroll": true, `+thatDay+`}`)
		found(t, unpack(t, first, "events"), "req_id", "c b")
		equal(t, "total", first["total_hits"], `"3"`)

		next := fmt.Sprintf(`{"scroll_id": %q}`, first["scroll_id"])
		second := c.ok(catalog.SecurityEventsScroll, "prod", next)
		found(t, unpack(t, second, "events"), "req_id", "a")
		found(t, second, "scroll_id", "")
		c.want(http.StatusNotFound, catalog.SecurityEventsScroll, "staging", next)
		c.want(http.StatusNotFound, catalog.AccessLogsScroll, "prod", next)
		time.Sleep(2 * time.Minute)
		c.want(http.StatusNotFound, catalog.SecurityEventsScroll, "prod", next)
	})
}

func TestAPageHoldsAtMost500Records(t *testing.T) {
	c := connect(t, New())
	records := make([]Doc, 501)
	for i := range records {
		records[i] = Doc{}
	}
	c.AddRecords(AccessLogs, "prod", records...)
	page := c.ok(catalog.AccessLogs, "prod", `{}`)
	equal(t, "records and total", []any{len(unpack(t, page, "logs")), page["total_hits"]}, `[500, "501"]`)
}

func TestAggregations(t *testing.T) {
	c := threeEvents(t)
	body := `{` + thatDay + `, "aggs": {
		"signatures": {"field_aggregation": {"field": "SIGNATURE_ID", "topk": 1, "sub_aggs": {"paths": {"cardinality_aggregation": {"field": "URI"}}}}},
		"hourly": {"date_aggregation": {"step": "1h", "sub_aggs": {"by": {"field_aggregation": {"field": "ACTION"}}}}},
		"clients": {"multi_field_aggregation": {"field": "SRC_IP_COUNTRY"}}}}`
	for _, op := range []catalog.Op{catalog.SecurityEvents, catalog.SecurityEventsAggregation} {
		aggs := at[Doc](c.ok(op, "prod", body), "aggs")
		equal(t, "field", aggs["signatures"], `{"field_aggregation": {"buckets": [
			{"key": "2", "count": "2", "sub_aggs": {"paths": {"cardinality_aggregation": {"count": "2"}}}}]}}`)
		equal(t, "multi-field", aggs["clients"], `{"multi_field_aggregation": {"buckets": [
			{"keys": {"src_ip": "198.51.100.7", "country": "US"}, "count": "2"}, {"keys": {"src_ip": "192.0.2.1", "country": "US"}, "count": "1"}]}}`)
		found(t, aggs, "hourly.date_aggregation.buckets.time", fmt.Sprint(midnight.Add(time.Hour).UnixMilli(), midnight.Add(3*time.Hour).UnixMilli()))
		found(t, aggs, "hourly.date_aggregation.buckets.count", "2 1")
		found(t, aggs, "hourly.date_aggregation.buckets.sub_aggs.by.field_aggregation.buckets.key", "block allow")
	}
}

func TestMetricsComeFromTheRecords(t *testing.T) {
	c := threeEvents(t)
	noon := midnight.Add(12 * time.Hour)
	c.AddRecords(AccessLogs, "prod",
		Visit{Time: noon, SampleRate: 0.1, Duration: time.Second}.AccessLog(),
		Visit{Time: noon, Status: http.StatusBadGateway, Duration: 3 * time.Second}.AccessLog(),
		Visit{Time: noon, LoadBalancer: "api"}.AccessLog(),
		Visit{Time: midnight.Add(-time.Hour)}.AccessLog(),
	)
	totals := c.ok(catalog.FirewallMetrics, "prod", `{`+thatDay+`, "step": "1d", "range": "1d", "group_by": ["VIRTUAL_HOST"],
		"filter": "{VIRTUAL_HOST=~\".*-shop\"}", "field_selector": ["TOTAL_REQUESTS", "ATTACKED_REQUESTS", "BLOCKED_REQUESTS"]}`)
	found(t, totals, "data.data.value.value", "1 11 0 3 0 2") // each first point looks back over the day before
	found(t, totals["data"].([]any)[0], "data.key.VIRTUAL_HOST", virtualHostPrefix+"shop")

	graph := c.ok(catalog.ServiceGraph, "prod", `{"start_time": "2026-03-01T11:59:50Z", "end_time": "2026-03-01T12:00:00Z", "range": "10s",
		"group_by": ["VHOST"], "label_filter": [{"label": "LABEL_VHOST", "op": "EQ", "value": "`+virtualHostPrefix+`shop"}],
		"field_selector": {"node": {"metric": {"downstream": ["HTTP_REQUEST_RATE", "HTTP_ERROR_RATE_5XX", "HTTP_RESPONSE_LATENCY", "HTTP_RESPONSE_LATENCY_PERCENTILE_99"]}}}}`)
	found(t, graph, "data.nodes.id.vhost", virtualHostPrefix+"shop")
	found(t, graph, "data.nodes.data.metric.downstream.value.raw.value", "0 1.1 0 0.1 0 2 0 3")

	c.want(http.StatusBadRequest, catalog.ServiceGraph, "prod", `{`+thatDay+`, "step": "1s"}`)
	c.want(http.StatusBadRequest, catalog.FirewallMetrics, "prod", `{"field_selector": ["REQUESTS"]}`)
}

func TestSilencedAlertsAppearOnlyOnRequest(t *testing.T) {
	c := connect(t, New())
	c.SetAlerts("prod", Doc{"labels": Doc{"alertname": "loud"}}, Doc{"labels": Doc{"alertname": "quiet"}, "status": Doc{"silencedBy": []string{"x"}}})
	for params, want := range map[string]string{"": "loud", "?silenced=true": "loud quiet", `?silenced=true&filter={alertname="quiet"}`: "quiet"} {
		found(t, parse[any](t, c.ok(catalog.Alerts, "prod"+params, "")["data"].(string)), "labels.alertname", want)
	}
}
