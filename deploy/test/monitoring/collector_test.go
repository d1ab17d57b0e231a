package monitoring_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

const (
	collectorModule = "otelcol"
	hecToken        = "hec-token"
	pod             = "f5xc-waap-mcp-0"
)

func TestTheCollectorUnderTestHasTheVersionOfTheChartsImage(t *testing.T) {
	version := regexp.MustCompile(`splunk-otel-collector:([\d.]+)`).FindStringSubmatch(harness.Run(t, "cat", harness.Chart+"/values.yaml"))[1]
	if !strings.Contains(harness.Run(t, "cat", collectorModule+"/go.mod"), "/splunkhecexporter v"+version+"\n") {
		t.Errorf("the chart's Collector is %s; update %s/go.mod", version, collectorModule)
	}
}

func TestTheCollectorShipsEveryLine(t *testing.T) {
	t.Setenv("TEST_HOST_ADDRESS", "127.0.0.1")
	splunk := startHEC(t)
	c := newCollector(t, splunk.url)

	t.Log("lines arrive as they were written")
	c.write(t, 1, 10)
	kill := c.start(t)
	splunk.await(t, 10)

	t.Log("they wait out an outage, a crash and a rotation")
	splunk.answer(http.StatusServiceUnavailable)
	c.write(t, 11, 20)
	c.await(t, "otelcol_receiver_accepted_log_records", 20)
	c.await(t, "otelcol_exporter_queue_size", 1)
	kill()
	c.write(t, 21, 30)
	harness.Check(t, os.Rename(filepath.Join(c.audit, "audit.log"), filepath.Join(c.audit, "audit-2026-01-02T03-04-05.678.log")))
	c.write(t, 31, 40)
	splunk.answer(http.StatusOK)
	kill = c.start(t)
	splunk.await(t, 40)

	t.Log("those that Splunk refuses are counted, for the alert")
	splunk.answer(http.StatusForbidden)
	c.write(t, 41, 45)
	wantExported(t, c.await(t, "otelcol_exporter_send_failed_log_records", 5), ofTheCollector)

	t.Log("and a replay sends them")
	kill()
	splunk.answer(http.StatusOK)
	c.position = t.TempDir()
	c.start(t)
	splunk.await(t, 45)
}

func timeOf(seq int) time.Time {
	return time.Date(2026, 1, 2, 3, 4, seq, 678e6, time.UTC)
}

func line(seq int) string {
	return fmt.Sprintf(`{"ts":%q,"event":"tool_call","schema_version":1,"instance":"a","seq":%d,"user":"zoë"}`, timeOf(seq).Format(time.RFC3339Nano), seq)
}

// A collector runs with the chart's arguments and configuration. Only its folders and its metrics' address differ.
type collector struct {
	program, config, audit, position, metrics string
	args                                      []string
}

func newCollector(t *testing.T, endpoint string) *collector {
	t.Helper()
	manifest := harness.Render(t, "--values", harness.Example("splunk-collector"), "--set=splunk.collector.endpoint="+endpoint)
	type template struct {
		Spec struct{ InitContainers []struct{ Args []string } }
	}
	c := &collector{
		program: filepath.Join(t.TempDir(), "otelcol"), audit: t.TempDir(), position: t.TempDir(),
		config: manifest.Files(t)["collector.yaml"],
		args:   harness.Decode[struct{ Spec struct{ Template template } }](t, manifest["StatefulSet"]).Spec.Template.Spec.InitContainers[0].Args,
	}
	harness.Run(t, "go", "-C", collectorModule, "build", "-ldflags=-s -w", "-o", c.program, ".")
	return c
}

func (c *collector) start(t *testing.T) (kill func()) {
	t.Helper()
	c.metrics = harness.FreeAddress(t)
	local := strings.NewReplacer("/var/log/f5xc-waap-mcp", c.audit, "/var/lib/collector", c.position, "0.0.0.0", "127.0.0.1", "port: 8888", "port: "+port(t, c.metrics))
	dir := harness.Folder(t, map[string]string{"collector.yaml": local.Replace(c.config)})
	command := []string{"-i", "SPLUNK_HEC_TOKEN=" + hecToken, "POD_NAME=" + pod, c.program}
	for _, arg := range c.args {
		command = append(command, strings.Replace(arg, "/etc/collector", dir, 1))
	}
	return harness.Start(t, "env", command...)
}

func (c *collector) write(t *testing.T, first, last int) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(c.audit, "audit.log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	harness.Check(t, err)
	for seq := first; seq <= last; seq++ {
		_, err := fmt.Fprintln(file, line(seq))
		harness.Check(t, err)
	}
	harness.Check(t, file.Close())
}

// await returns all the Collector's metrics, once one has reached a value.
func (c *collector) await(t *testing.T, metric string, least float64) (exported string) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		if exported, err = scrape(t, c.metrics); err != nil {
			return err
		}
		for _, sample := range regexp.MustCompile(`(?m)^`+metric+`\{.*\} (\S+)$`).FindAllStringSubmatch(exported, -1) {
			if value, _ := strconv.ParseFloat(sample[1], 64); value >= least {
				return nil
			}
		}
		return fmt.Errorf("%s has not reached %v:\n%s", metric, least, exported)
	})
	return exported
}

// A hec stands in for Splunk's HTTP Event Collector.
type hec struct {
	url string

	mu     sync.Mutex
	status int
	events map[string]event // By line.
}

type event struct {
	Event, Host, Index, Sourcetype string
	Time                           float64
}

func startHEC(t *testing.T) *hec {
	t.Helper()
	h := &hec{status: http.StatusOK, events: map[string]event{}}
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	h.url = server.URL + "/services/collector"
	return h
}

func (h *hec) answer(status int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.status = status
}

func (h *hec) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case r.URL.Path != "/services/collector" || r.Header.Get("Authorization") != "Splunk "+hecToken:
		w.WriteHeader(http.StatusUnauthorized)
	case h.status != http.StatusOK:
		w.WriteHeader(h.status)
	case h.store(r) != nil:
		w.WriteHeader(http.StatusBadRequest)
	}
}

func (h *hec) store(r *http.Request) (err error) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return err
		}
	}
	for decoder := json.NewDecoder(body); decoder.More(); {
		var e event
		if err := decoder.Decode(&e); err != nil {
			return err
		}
		h.events[e.Event] = e
	}
	return nil
}

// await waits for the first lines, each with its own time and filed where the app's searches look, and for no others.
func (h *hec) await(t *testing.T, lines int) {
	t.Helper()
	harness.Eventually(t, func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		for seq := 1; seq <= lines; seq++ {
			got := h.events[line(seq)]
			got.Time = math.Round(got.Time * 1000)
			if want := (event{line(seq), pod, "f5xc_waap_mcp", "f5xc:waap:mcp", float64(timeOf(seq).UnixMilli())}); got != want {
				return fmt.Errorf("got %+v, want %+v", got, want)
			}
		}
		if len(h.events) != lines {
			return fmt.Errorf("got %d different lines, want %d", len(h.events), lines)
		}
		return nil
	})
}
