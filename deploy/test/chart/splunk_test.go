package chart_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

// stanzas is a Splunk .conf file.
type stanzas map[string]map[string]string

func TestForwarderSidecarIsConfiguredLikeTheApp(t *testing.T) {
	type file struct {
		Key   string
		Value struct{ Content stanzas }
	}
	defaults := harness.Render(t, "--values", harness.Example("splunk-forwarder"), acceptLicense).Files(t)["default.yml"]
	files := harness.Decode[struct{ Splunk struct{ Conf []file } }](t, defaults).Splunk.Conf
	if len(files) != 2 {
		t.Fatalf("got %v, want inputs and props", files)
	}
	for _, f := range files {
		app := appFile(t, f.Key)
		delete(app, "f5xc:waap:mcp") // The collector's sourcetype.
		if !reflect.DeepEqual(f.Value.Content, app) {
			t.Errorf("%s.conf is %v in the chart and %v in the app", f.Key, f.Value.Content, app)
		}
	}
}

func TestCollectorFeedsTheAppsSearches(t *testing.T) {
	config := harness.Decode[struct {
		Receivers map[string]struct{ Include []string }
		Exporters map[string]struct{ Index, Sourcetype string }
	}](t, harness.Render(t, "--values", harness.Example("splunk-collector")).Files(t)["collector.yaml"])

	hec := config.Exporters["splunk_hec"]
	if searched := appFile(t, "macros")["f5xc_audit"]["definition"]; !strings.HasPrefix(searched, "index="+hec.Index+" ") {
		t.Errorf("the collector sends to the index %s and the app searches %q", hec.Index, searched)
	}
	if appFile(t, "props")[hec.Sourcetype]["KV_MODE"] != "json" {
		t.Errorf("the app extracts no fields from the collector's sourcetype, %s", hec.Sourcetype)
	}
	pattern := config.Receivers["file_log"].Include[0]
	if appFile(t, "inputs")["monitor://"+pattern] == nil {
		t.Errorf("the collector follows %s and the app does not", pattern)
	}
	for name, want := range map[string]bool{
		"audit.log": true, "audit-2026-01-02T03-04-05.678.log": true, "audit.2.log": true, ".audit.log.lock": false,
	} {
		if got, _ := filepath.Match(filepath.Base(pattern), name); got != want {
			t.Errorf("%s is shipped: %t, want %t", name, got, want)
		}
	}
}

func TestCollectorMovesOnOnlyOnceALineIsOnDisk(t *testing.T) {
	manifest := harness.Render(t, "--values", harness.Example("splunk-collector"))
	if args := podOf(t, manifest).InitContainers[0].Args; !slices.Contains(args, "--feature-gates=stanza.synchronousLogEmitter") {
		t.Errorf("with %v, lines wait in memory", args)
	}
	type queue struct {
		Storage, Sizer string
		Size           int `json:"queue_size"`
	}
	got := harness.Decode[struct {
		Exporters map[string]struct {
			Queue queue `json:"sending_queue"`
		}
	}](t, manifest.Files(t)["collector.yaml"]).Exporters["splunk_hec"].Queue
	if want := (queue{"file_storage", "bytes", 256 << 20}); got != want {
		t.Errorf("the queue is %v, want %v", got, want)
	}
}

func TestAReplayStartsFromAFreshPosition(t *testing.T) {
	folder := func(replay string) string {
		spec := podOf(t, harness.Render(t, "--values", harness.Example("splunk-collector"), "--set=splunk.collector.replay="+replay))
		for _, mount := range spec.InitContainers[0].VolumeMounts {
			if mount.MountPath == "/var/lib/collector" {
				return mount.SubPath
			}
		}
		return ""
	}
	if before, after := folder("0"), folder("1"); before == after {
		t.Errorf("the position stays in %q", before)
	}
}

func appFile(t *testing.T, name string) stanzas {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root, "deploy/splunk/f5xc_waap_mcp/default", name+".conf"))
	harness.Check(t, err)
	file, stanza := stanzas{}, ""
	for line := range strings.SplitSeq(string(text), "\n") {
		if key, value, ok := strings.Cut(line, " = "); ok && line[0] != '#' {
			file[stanza][key] = value
		} else if strings.HasPrefix(line, "[") {
			stanza = strings.Trim(line, "[]")
			file[stanza] = map[string]string{}
		}
	}
	return file
}
