package chart_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

func TestEveryObjectTakesTheGivenNameAndLabels(t *testing.T) {
	objects := harness.Objects(t, "--values", harness.Example("ingress"), "--values", harness.Example("monitoring"), "--set=fullnameOverride=waf",
		"--set-json", `commonLabels={"team":"secops","release":"common","app.kubernetes.io/name":"other"}`)
	type metadata struct {
		Name   string
		Labels map[string]string
	}
	for _, text := range objects {
		object := harness.Decode[struct {
			Kind     string
			Metadata metadata
			Spec     struct{ Template struct{ Metadata metadata } }
		}](t, text)
		name, labels := object.Metadata.Name, object.Metadata.Labels
		if !strings.HasPrefix(name, "waf") || labels["team"] != "secops" || labels["app.kubernetes.io/name"] == "other" {
			t.Errorf("the %s is called %s and labelled %v", object.Kind, name, labels)
		}
		if object.Kind == "ServiceMonitor" && labels["release"] != "monitoring" {
			t.Errorf("the ServiceMonitor lost its own label: %v", labels)
		}
		if pod := object.Spec.Template.Metadata.Labels; object.Kind == "StatefulSet" && pod["team"] != "secops" {
			t.Errorf("the pods are labelled %v", pod)
		}
	}
}

func TestEveryImageComesFromTheGivenRegistry(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for shipper, want := range map[string]string{"splunk-collector": "signalfx/splunk-otel-collector", "splunk-forwarder": "splunk/universalforwarder"} {
		var got []string
		for _, object := range harness.Objects(t, "--values", harness.Example(shipper), acceptLicense,
			"--set=global.imageRegistry=mirror.example.com:5000/cache/,image.repository=team/server,image.digest="+digest) {
			for _, image := range regexp.MustCompile(`"image":"(.*?):[\w.-]+(@`+digest+`)?"`).FindAllSubmatch(object, -1) {
				got = append(got, string(image[1]))
			}
		}
		for _, path := range []string{"team/server", want, "envoyproxy/envoy", "curlimages/curl"} {
			if len(got) != 4 || !slices.Contains(got, "mirror.example.com:5000/cache/"+path) {
				t.Errorf("want %s from the mirror, among four images: %v", path, got)
			}
		}
	}
}

func TestGoStaysBelowTheMemoryLimit(t *testing.T) {
	for values, want := range map[string]string{
		`{}`: "483183820",
		`{"resources":{"limits":{"memory":"1.5Gi"}}}`:           "1449551462",
		`{"resources":{"limits":{"memory":"500M"}}}`:            "450000000",
		`{"resources":{"limits":{"memory":"2e9"}}}`:             "1800000000",
		`{"resources":{"limits":{"memory":1000000000}}}`:        "900000000",
		`{"resources":{"limits":null}}`:                         "",
		`{"resources":null}`:                                    "",
		`{"extraEnv":[{"name":"GOMEMLIMIT","value":"100MiB"}]}`: "100MiB",
	} {
		var got []string
		for _, v := range podOf(t, harness.Render(t, "--set-json", values)).Containers[0].Env {
			if v.Name == "GOMEMLIMIT" {
				got = append(got, v.Value)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("with %s, GOMEMLIMIT is %q, want %q", values, got, want)
		}
	}
}

func TestTheProxysLoginComesFromASecret(t *testing.T) {
	manifest := harness.Render(t, "--set=httpsProxy=http://proxy:3128,httpsProxyLoginSecret.name=proxy")
	env := podOf(t, manifest).Containers[0].Env
	if env[0].Name != "PROXY_LOGIN" || !slices.Contains(env, variable{"F5XC_MCP_HTTPS_PROXY", "http://$(PROXY_LOGIN)@proxy:3128"}) {
		t.Errorf("want the login, and then a URL that names it: %v", env)
	}
	wantIn(t, manifest, "StatefulSet", `"secretKeyRef":{"key":"login","name":"proxy"}`)
}

func TestTheOperatorsOwnObjectsAreUsed(t *testing.T) {
	manifest := harness.Render(t, "--set=persistence.existingClaim=kept,serviceAccount.create=false,serviceAccount.name=ours",
		"--set=service.type=LoadBalancer,service.loadBalancerSourceRanges={192.0.2.0/24}",
		"--set=extraVolumes[0].name=more,extraVolumes[0].configMap.name=files,extraVolumeMounts[0].name=more,extraVolumeMounts[0].mountPath=/database")
	wantIn(t, manifest, "StatefulSet", `"serviceAccountName":"ours"`, `{"name":"data","persistentVolumeClaim":{"claimName":"kept"}}`,
		`{"configMap":{"name":"files"},"name":"more"}`, `{"mountPath":"/database","name":"more"}`)
	wantIn(t, manifest, "Service", `"loadBalancerSourceRanges":["192.0.2.0/24"]`)
	if manifest["ServiceAccount"] != nil || strings.Contains(string(manifest["StatefulSet"]), "volumeClaimTemplates") {
		t.Error("the chart makes an account or a claim besides")
	}

	manifest = harness.Render(t, "--set=serviceAccount.name=named,serviceAccount.annotations.owner=secops")
	wantIn(t, manifest, "ServiceAccount", `"name":"named"`, `"annotations":{"owner":"secops"}`)
	wantIn(t, manifest, "StatefulSet", `"serviceAccountName":"named"`)
}

func TestTheCollectorsMetricsCanBeScraped(t *testing.T) {
	args := []string{"--values", harness.Example("monitoring"), "--values", harness.Example("splunk-collector")}
	manifest := harness.Render(t, args...)
	wantIn(t, manifest, "ConfigMap", "port: 8888")
	wantIn(t, manifest, "NetworkPolicy", `[{"port":9090},{"port":8888}]`)
	wantIn(t, manifest, "ServiceMonitor", `"port":"collector"`)
	services := harness.Objects(t, append(args, "--show-only=templates/service.yaml")...)
	wantIn(t, harness.Manifest{"Service": services[1]}, "Service", `{"name":"collector","port":8888}`)
}

func TestAdditionsThatCannotWorkAreRefused(t *testing.T) {
	for set, want := range map[string]string{
		"writes.enabled=true,replicas=2,valkey.url=valkeys://valkey":                                 "need valkey.passwordSecret.name",
		"persistence.existingClaim=kept,replicas=2":                                                  "at most one replica",
		"persistence.existingClaim=kept,persistence.enabled=false":                                   "needs persistence.enabled",
		"httpsProxyLoginSecret.name=proxy":                                                           "needs httpsProxy",
		"service.loadBalancerSourceRanges={192.0.2.0/24},service.type=NodePort":                      "limits only",
		"prometheusRule.enabled=true":                                                                "needs serviceMonitor.enabled",
		"fullnameOverride=My_Server":                                                                 "/fullnameOverride",
		"global.imageRegistry=https://mirror.example.com":                                            "/global/imageRegistry",
		"extraEnv[0].name=F5XC_MCP_ENABLE_WRITES":                                                    "extraEnv cannot set F5XC_MCP_ENABLE_WRITES",
		"extraVolumeMounts[0].name=v,extraVolumeMounts[0].mountPath=/data/audit":                     "cannot use /data/audit",
		"extraVolumeMounts[0].name=v,extraVolumeMounts[0].mountPath=/etc//f5xc-waap-mcp/kill-switch": "would hide",
	} {
		if said := refusal("--set=" + set); !strings.Contains(said, want) {
			t.Errorf("%s: got %q, want %q", set, said, want)
		}
	}
}

// wantIn looks for pieces of JSON in the object of this kind.
func wantIn(t *testing.T, manifest harness.Manifest, kind string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(string(manifest[kind]), piece) {
			t.Errorf("the %s lacks %s:\n%s", kind, piece, manifest[kind])
		}
	}
}
