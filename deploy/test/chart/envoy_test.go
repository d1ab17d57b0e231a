package chart_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	streamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/stream/v3"
	limitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/local_ratelimit/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	managerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/resource_monitors/downstream_connections/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"sigs.k8s.io/yaml"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

func TestEveryEnvoyConfigurationIsValid(t *testing.T) {
	for name, args := range variants(t) {
		t.Run(name, func(t *testing.T) { envoyOf(t, args...) })
	}
}

func TestValidationCatchesMistakes(t *testing.T) {
	for _, c := range []struct{ right, wrong string }{
		{"use_remote_address", "use_remote_adress"},
		{"stat_prefix: mcp", `stat_prefix: ""`},
		{"normalize_path: true", "stat_prefix: twice"},
		{"request_timeout: 30s", "request_timeout: 1m"},
		{"port_value: 8443", "port_value: 99999"},
		{"v3.Router", "v3.Rooter"},
		{"cluster: server", "cluster: missing"},
		{"- name: certificate", "- name: missing"},
	} {
		files := harness.Render(t).Files(t)
		files["envoy.yaml"] = strings.Replace(files["envoy.yaml"], c.right, c.wrong, 1)
		if _, err := parseEnvoy(files); err == nil {
			t.Errorf("%q in place of %q passed", c.wrong, c.right)
		}
	}
}

func TestEnvoyOutwaitsAConfirmation(t *testing.T) {
	config := envoyOf(t, "--set=writes.planTTLSeconds=1800,settings.F5XC_MCP_TIMEOUT_S=300")
	if idle := all[*managerv3.HttpConnectionManager](config)[0].GetStreamIdleTimeout().AsDuration(); idle <= (1800+4*300+10)*time.Second {
		t.Errorf("an idle stream ends after %v, before a plan confirmed at the last moment is applied", idle)
	}
	// Unset is 15 seconds.
	if timeout := all[*routev3.RouteAction](config)[0].GetTimeout(); timeout == nil || timeout.AsDuration() != 0 {
		t.Errorf("the route's timeout is %v, want an explicit 0s", timeout)
	}
}

func TestEnvoyTrustsOnlyTheProxiesInFrontOfIt(t *testing.T) {
	for set, want := range map[string]uint32{
		"service.type=LoadBalancer": 0,
		"ingress.enabled=true,networkPolicy.clients[0].ipBlock.cidr=10.0.0.0/8": 1,
		"ingress.enabled=true,service.type=LoadBalancer,envoy.trustedHops=1":    1,
		"ingress.enabled=true,envoy.trustedHops=0":                              0,
	} {
		manager := all[*managerv3.HttpConnectionManager](envoyOf(t, "--set", set))[0]
		if !manager.GetUseRemoteAddress().GetValue() || manager.GetXffNumTrustedHops() != want {
			t.Errorf("%s: use_remote_address is %v with %d hops, want true with %d", set, manager.GetUseRemoteAddress(), manager.GetXffNumTrustedHops(), want)
		}
	}
}

func TestEnvoyReplacesTheHeaderThatTheServerBelieves(t *testing.T) {
	added := all[*routev3.Route](envoyOf(t))[0].GetRequestHeadersToAdd()
	if len(added) != 1 || added[0].GetAppendAction().String() != "OVERWRITE_IF_EXISTS_OR_ADD" || added[0].GetHeader().GetValue() != "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%" {
		t.Fatalf("the route adds %v, want the caller's address in place of any that was sent", added)
	}
	setting := "F5XC_MCP_CLIENT_ADDRESS_HEADER: " + added[0].GetHeader().GetKey() + "\n"
	if !strings.Contains(harness.Run(t, "cat", harness.Chart+"/templates/_server.tpl"), setting) {
		t.Errorf("the server is not given %s", setting)
	}
}

func TestOneCallerCannotDrainTheSharedRateLimit(t *testing.T) {
	config := envoyOf(t, "--set=envoy.rateLimit.client.burst=7")
	route := all[*routev3.Route](config)[0]
	if limits := route.GetRoute().GetRateLimits(); len(limits) != 1 || limits[0].GetActions()[0].GetRemoteAddress() == nil {
		t.Errorf("the route's rate limits are %v, want one by address", limits)
	}
	var limit limitv3.LocalRateLimit
	harness.Check(t, route.GetTypedPerFilterConfig()["envoy.filters.http.local_ratelimit"].UnmarshalTo(&limit))
	// Unset, the filter counts and refuses nothing.
	if limit.GetFilterEnabled().GetDefaultValue().GetNumerator() != 100 || limit.GetFilterEnforced().GetDefaultValue().GetNumerator() != 100 {
		t.Errorf("the limit is not enforced on every request: %v", &limit)
	}
	if burst := limit.GetDescriptors()[0].GetTokenBucket().GetMaxTokens(); burst != 7 {
		t.Errorf("an address may send %d requests at once, want 7", burst)
	}
	shared := slices.DeleteFunc(all[*limitv3.LocalRateLimit](config), func(l *limitv3.LocalRateLimit) bool { return l.GetTokenBucket() == nil })
	if len(shared) != 1 {
		t.Errorf("%d filters have a shared bucket, want only the route's", len(shared))
	}
}

func TestEnvoyCannotShowAToken(t *testing.T) {
	config := envoyOf(t)
	if admin := all[*bootstrapv3.Admin](config)[0].GetAddress().GetSocketAddress().GetAddress(); admin != "127.0.0.1" {
		t.Errorf("the admin interface listens on %s", admin)
	}
	fields := all[*streamv3.StdoutAccessLog](config)[0].GetLogFormat().GetJsonFormat().GetFields()
	if len(fields) == 0 {
		t.Error("the access log has the default format, which shows the path and query")
	}
	for name, field := range fields {
		format := field.GetStringValue()
		if format != "%REQ(:METHOD)%" && (strings.Contains(format, "(") || strings.Contains(format, "PATH")) {
			t.Errorf("the access log's %s is %s, which the client chooses", name, format)
		}
	}
}

// envoyConfig is every message of Envoy's configuration. Lists keep their order, so the HTTPS listener's come first.
type envoyConfig []proto.Message

func all[M proto.Message](config envoyConfig) []M {
	var found []M
	for _, message := range config {
		if m, ok := message.(M); ok {
			found = append(found, m)
		}
	}
	return found
}

func envoyOf(t *testing.T, args ...string) envoyConfig {
	t.Helper()
	config, err := parseEnvoy(harness.Render(t, args...).Files(t))
	harness.Check(t, err)
	return config
}

// parseEnvoy checks the files against Envoy's schema, and that what they refer to by name exists.
func parseEnvoy(files map[string]string) (envoyConfig, error) {
	bootstrap, bootstrapErr := validate(files["envoy.yaml"], &bootstrapv3.Bootstrap{})
	sds, sdsErr := validate(files["sds.yaml"], &discoveryv3.DiscoveryResponse{})
	err := errors.Join(bootstrapErr, sdsErr)
	for _, route := range all[*routev3.RouteAction](bootstrap) {
		err = errors.Join(err, defined[*clusterv3.Cluster](bootstrap, route.GetCluster()))
	}
	for _, secret := range all[*tlsv3.SdsSecretConfig](bootstrap) {
		err = errors.Join(err, defined[*tlsv3.Secret](sds, secret.GetName()))
	}
	return bootstrap, err
}

type named interface {
	proto.Message
	GetName() string
}

func defined[M named](config envoyConfig, name string) error {
	if !slices.ContainsFunc(all[M](config), func(m M) bool { return m.GetName() == name }) {
		return fmt.Errorf("no %T is called %q", *new(M), name)
	}
	return nil
}

// validate visits every message itself, because a message's own validation stops at each typed_config.
func validate(text string, root proto.Message) (envoyConfig, error) {
	strict, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		return nil, err
	}
	if err := protojson.Unmarshal(strict, root); err != nil {
		return nil, err
	}
	var config envoyConfig
	err = protorange.Range(root.ProtoReflect(), func(path protopath.Values) error {
		message, ok := path.Index(-1).Value.Interface().(protoreflect.Message)
		if !ok {
			return nil
		}
		config = append(config, message.Interface())
		if m, ok := message.Interface().(interface{ ValidateAll() error }); ok {
			return m.ValidateAll()
		}
		return nil
	})
	return config, err
}
