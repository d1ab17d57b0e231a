package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// virtualHostPrefix, before a load balancer's name, gives the name that logs know it by.
const virtualHostPrefix = "ves-io-http-loadbalancer-"

// SetActivePolicies sets a namespace's active service policies, in order. Each
// is "name", in that namespace, or "namespace/name".
func (t *Tenant) SetActivePolicies(namespace string, refs ...string) {
	var policies []Doc
	for _, ref := range refs {
		home, name, qualified := strings.Cut(ref, "/")
		if !qualified {
			home = namespace
			name = ref
		}
		policies = append(policies, Doc{"tenant": TenantID, "namespace": home, "name": name})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ensure(namespace).activePolicies = policies
}

// SetAlerts sets a namespace's current alerts, in Alertmanager's shape.
func (t *Tenant) SetAlerts(namespace string, alerts ...Doc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ensure(namespace).alerts = clone(alerts)
}

// SetAPIEndpoints sets the API endpoints that XC has discovered on a load balancer (apiep_list).
func (t *Tenant) SetAPIEndpoints(namespace, loadBalancer string, endpoints ...Doc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ensure(namespace).endpoints[loadBalancer] = clone(endpoints)
}

// SetDoSRules sets the dos_automitigation_rules of a load balancer.
func (t *Tenant) SetDoSRules(namespace, loadBalancer string, rules ...Doc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ensure(namespace).dosRules[loadBalancer] = clone(rules)
}

func (t *Tenant) activeServicePolicies(c call) (Doc, error) {
	return Doc{"service_policies": orEmpty(t.in(c.namespace).activePolicies)}, nil
}

// setActiveServicePolicies replaces the whole list. It has no version to check.
func (t *Tenant) setActiveServicePolicies(c call) (Doc, error) {
	const maxPolicies = 32
	var request struct {
		Namespace string `json:"namespace"`
		Policies  []Doc  `json:"service_policies"`
	}
	if err := decode(c.Body, &request); err != nil {
		return nil, err
	}
	if request.Namespace != c.namespace || len(request.Policies) > maxPolicies {
		return nil, errors.New("the request names another namespace, or more than 32 policies")
	}
	t.ensure(c.namespace).activePolicies = request.Policies
	return Doc{}, nil
}

// activeAlerts leaves out silenced and inhibited alerts unless they are asked for.
func (t *Tenant) activeAlerts(c call) (Doc, error) {
	q, err := parseQuery(c.params.Get("filter"))
	if err != nil {
		return nil, err
	}
	alerts := []Doc{}
	for _, alert := range t.in(c.namespace).alerts {
		silenced := values(alert, "status.silencedBy") != nil && c.params.Get("silenced") != "true"
		inhibited := values(alert, "status.inhibitedBy") != nil && c.params.Get("inhibited") != "true"
		if !silenced && !inhibited && q.matches(alert) {
			alerts = append(alerts, alert)
		}
	}
	return Doc{"data": string(encode(alerts))}, nil
}

func (t *Tenant) loadBalancer(c call) (*object, error) {
	return t.find(address{catalog.HTTPLoadBalancer, c.namespace, c.name})
}

// virtualHost returns the load balancer behind the virtual host that c names.
func (t *Tenant) virtualHost(c call) (*object, error) {
	name, prefixed := strings.CutPrefix(c.name, virtualHostPrefix)
	lb := t.lookup(address{catalog.HTTPLoadBalancer, c.namespace, name})
	if prefixed && lb != nil {
		return lb, nil
	}
	return nil, refuse(http.StatusNotFound, "ves.io.schema.virtual_host.Object: %s does not exist in namespace %s", c.name, c.namespace)
}

func (t *Tenant) dnsInfo(c call) (Doc, error) {
	lb, err := t.loadBalancer(c)
	if err != nil {
		return nil, err
	}
	return Doc{"dns_info": Doc{
		"host_name":    at[string](lb.spec, "host_name"),
		"dns_info":     orEmpty(at[[]any](lb.spec, "dns_info")),
		"virtual_host": []Doc{t.reference(address{"virtual_host", lb.namespace, virtualHostPrefix + lb.name})},
	}}, nil
}

func (t *Tenant) dosMitigationRules(c call) (Doc, error) {
	_, err := t.loadBalancer(c)
	return Doc{"dos_automitigation_rules": orEmpty(t.in(c.namespace).dosRules[c.name])}, err
}

func (t *Tenant) apiEndpoints(c call) (Doc, error) {
	lb, err := t.virtualHost(c)
	if err != nil {
		return nil, err
	}
	for i, given := range c.params["apiep_category"] {
		c.params["apiep_category"][i], err = t.endpointCategory(given)
		if err != nil {
			return nil, err
		}
	}
	selected := func(endpoint Doc, key, param string) bool {
		return !c.params.Has(param) || slices.ContainsFunc(values(endpoint, key), func(v string) bool { return slices.Contains(c.params[param], v) })
	}
	endpoints := []Doc{}
	for _, e := range t.in(c.namespace).endpoints[lb.name] {
		if selected(e, "category", "apiep_category") && selected(e, "domains", "domains") {
			endpoints = append(endpoints, e)
		}
	}
	return Doc{"apiep_list": endpoints, "last_update": timestamp(time.Now().Truncate(time.Hour))}, nil
}

// endpointCategory returns the name of a category given by name or by number.
func (t *Tenant) endpointCategory(given string) (string, error) {
	for number, name := range []string{"DISCOVERED", "SWAGGER", "INVENTORY", "SHADOW", "DEPRECATED", "NON_API", "DISCOVERY_POLICY"} {
		name = "APIEP_CATEGORY_" + name
		if given == strconv.Itoa(number) || (given == name && !t.options.NumericQueryEnums) {
			return name, nil
		}
	}
	return "", fmt.Errorf("strconv.ParseInt: parsing %q: invalid syntax", given)
}

// signatureReleases has one release a week, the oldest first and the newest within the last seven days.
func signatureReleases() []Doc {
	const week = 7 * 24 * time.Hour
	var releases []Doc
	for i := range 3 {
		releases = append(releases, Doc{
			"release_date":          timestamp(time.Now().Truncate(week).Add(time.Duration(i-2) * week)),
			"added_signature_ids":   []string{strconv.Itoa(200104900 + 2*i), strconv.Itoa(200104901 + 2*i)},
			"updated_signature_ids": []string{strconv.Itoa(200003400 + i)},
		})
	}
	return releases
}

func (t *Tenant) releasedSignatures(c call) (Doc, error) {
	_, err := t.virtualHost(c)
	return Doc{"release_signatures": signatureReleases()}, err
}

// stagedSignatures gives the newest release if the load balancer's firewall stages signatures.
func (t *Tenant) stagedSignatures(c call) (Doc, error) {
	lb, err := t.virtualHost(c)
	if err != nil {
		return nil, err
	}
	staged := []Doc{}
	ref, _ := lb.target([]string{"app_firewall"}, at[Doc](lb.spec, "app_firewall"))
	firewall := t.lookup(ref)
	if firewall != nil && stagesSignatures(at[Doc](firewall.spec, "detection_settings")) {
		releases := signatureReleases()
		staged = releases[len(releases)-1:]
	}
	return Doc{"release_signatures": staged}, nil
}

func (t *Tenant) suggestExclusion(c call) (Doc, error) {
	var req Doc
	lb, err := t.loadBalancer(c)
	if err := errors.Join(err, decode(c.Body, &req)); err != nil {
		return nil, err
	}
	name := "waf-exclusion-" + uuid(string(c.Body))[:8]
	rule := Doc{
		"metadata": Doc{"name": name},
		"app_firewall_detection_control": Doc{
			"exclude_signature_contexts": req["exclude_signature_contexts"],
			"exclude_violation_contexts": req["exclude_violation_contexts"],
			"exclude_bot_name_contexts":  req["exclude_bot_names"],
		},
	}
	if domain := at[string](req, "domain"); domain != "" {
		rule["exact_value"] = domain
	}
	if path := cmp.Or(at[string](req, "req_path"), at[string](req, "api_endpoint", "collapsed_url")); path != "" {
		rule["path_prefix"] = path
	}
	if method := at[string](req, "api_endpoint", "method"); method != "" {
		rule["methods"] = []any{method}
	}
	lb.complete(catalog.WAFExclusionPolicy.Schema().Member("waf_exclusion_rules").Item(), []string{"waf_exclusion_rules"}, rule)
	return Doc{
		"name": name, "waf_exclusion_rule": rule, "found_existing_rule": nil,
		"waf_exclusion_policy": at[any](lb.spec, "waf_exclusion", "waf_exclusion_policy"),
	}, nil
}
