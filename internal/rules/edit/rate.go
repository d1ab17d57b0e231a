package edit

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// XC's two members for rate limits, which exclude each other.
const (
	siteLimit  = "rate_limit"
	pathLimits = "api_rate_limit"
)

// maxRate is XC's own limit.
const maxRate = 8192

// A RateLimit allows each client a number of requests in a period: on a whole load balancer,
// on one path, or on everything below a path that ends in *.
type RateLimit struct {
	// For 100 requests in 5 minutes, requests is 100, periods is 5 and unit is MINUTE.
	requests, periods int
	unit              string
	typedPath
	methods, exempt []string
}

var periodForm = regexp.MustCompile(`^(?:per |/)? *([1-9]\d{0,3})? *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$`)

// ParseRateLimit reads a limit. Its error names all that is wrong with it.
func ParseRateLimit(requests int, per, path string, methods, exempt []string, widest PrefixLimit) (RateLimit, error) {
	limit := RateLimit{requests: requests}
	var badPeriod, badPath, badMethods, badExempt error
	limit.periods, limit.unit, badPeriod = parsePeriod(per)
	limit.typedPath, badPath = parsePath(path)
	limit.methods, badMethods = parseMethods(methods)
	limit.exempt, badExempt = parseExempt(exempt, widest)

	var problems []error
	if requests < 1 || requests > maxRate {
		problems = append(problems, fault.Invalid("limit %d is not from 1 to %d", requests, maxRate).Then("for more, use a shorter period"))
	}
	problems = append(problems, badPeriod, badPath)
	if path != "" && limit.periods > 1 {
		problems = append(problems, fault.Invalid("XC counts a path's requests over one unit of time, not %d", limit.periods).Then("write per as second, minute or hour"))
	}
	problems = append(problems, badMethods)
	if len(limit.methods) > 0 && (path == "" || strings.HasSuffix(path, "*")) {
		problems = append(problems, fault.Invalid("XC limits a method only on one whole path").Then("give such a path, or no method"))
	}
	return limit, fault.Join(append(problems, badExempt)...)
}

// parsePeriod reads a period such as "minute" or "5m", as a number of XC's units.
func parsePeriod(text string) (periods int, unit string, err error) {
	m := periodForm.FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return 1, "", fault.Invalid("per %.40q is not a period", text).Then("write per as second, minute, hour or 5m")
	}
	periods, _ = strconv.Atoi(cmp.Or(m[1], "1")) // four digits fit
	unit = map[byte]string{'s': "SECOND", 'm': "MINUTE", 'h': "HOUR"}[m[2][0]]
	longerUnit := map[string]string{"SECOND": "MINUTE", "MINUTE": "HOUR"}[unit]
	if periods == 60 && longerUnit != "" {
		return 1, longerUnit, nil
	}
	return periods, unit, nil
}

// parseMethods returns methods as XC writes them, or none for any.
func parseMethods(items []string) ([]string, error) {
	known := rules.EndpointLimits.Schema(catalog.HTTPLoadBalancer).Item().Member("api_endpoint_method").Member("methods").Item()
	var methods []string
	var problems []error
	for _, item := range items {
		method := strings.ToUpper(item)
		if known.Check(method) != nil {
			problems = append(problems, fault.Invalid("%.40q is not a method that XC knows", method).Then("use a method such as POST"))
		}
		methods = append(methods, method)
	}
	if slices.Contains(methods, "ANY") {
		methods = nil
	}
	return distinct(methods), fault.Join(problems...)
}

func parseExempt(items []string, widest PrefixLimit) ([]string, error) {
	var prefixes []string
	var problems []error
	for _, item := range items {
		prefix, err := widest.Parse(parse.Refang(item))
		switch {
		case err != nil:
			problems = append(problems, fault.Invalid("exempt %v", err).Then("write exempt as addresses or prefixes"))
		case prefix.Addr().Is6():
			problems = append(problems, fault.Invalid("XC's list of exempt addresses takes no IPv6, such as %s", prefix).Then("exempt IPv6 through a prefix set, in the XC console"))
		default:
			prefixes = append(prefixes, prefix.String())
		}
	}
	return prefixes, fault.Join(problems...)
}

// SetRateLimit sets a limit, in place of any for the very same requests. All else about
// the present limits stays.
func (d *Draft) SetRateLimit(limit RateLimit) error {
	spec, err := view[waap.Spec](d)
	if err != nil {
		return err
	}
	if err := limit.checkHost(d.Base.Ref, spec.Domains); err != nil {
		return err
	}
	member := siteLimit
	if limit.path != "" {
		member = pathLimits
	}
	for _, present := range rules.InSpec(d.Base.Ref, &spec, rules.RateLimit) {
		other := present.List[0]
		//guard:other-limit other != member => false
		if other != member {
			return fault.New(fault.Conflict, "%s has a %s, which this would remove: XC limits either a whole load balancer or its paths", d.Base.Ref, other).
				Then("to replace it, call plan_remove_rules with rules %s, and then this again with add_to", other)
		}
	}

	if object.At[object.Doc](d.spec(), member) == nil {
		setting := object.Doc{"no_ip_allowed_list": object.Doc{}}
		if member == siteLimit {
			setting["no_policies"] = object.Doc{}
		}
		choose(d.Base.Kind.Schema(), d.spec(), member, setting)
	}
	if err := d.exempt(member, limit.exempt); err != nil {
		return err
	}
	if member == pathLimits {
		return d.limitPath(limit, spec.APIRateLimit)
	}
	d.limitSite(limit, spec.RateLimit)
	return nil
}

func (d *Draft) limitSite(limit RateLimit, present waap.RateLimit) {
	if len(present.Own.Policies) > 0 {
		d.Warn("The rate limiter policies stay, and come before this limit.")
	}
	was := cmp.Or(present.Limiter, &waap.Rate{})
	if was.Burst > 1 {
		d.Warn("The present burst multiplier stays, so a client may briefly send %d times the limit.", was.Burst)
	}
	set := func(member string, value any) { object.Set(d.spec(), value, siteLimit, "rate_limiter", member) }
	set("total_number", jsonNumber(limit.requests))
	set("unit", limit.unit)
	set("burst_multiplier", jsonNumber(max(1, was.Burst)))
	if was.Total == 0 || max(1, was.Periods) != limit.periods {
		set("period_multiplier", jsonNumber(limit.periods))
	}
}

func jsonNumber(n int) json.Number { return json.Number(strconv.Itoa(n)) }

// exempt adds to the addresses that the limits under a member leave alone.
func (d *Draft) exempt(member string, prefixes []string) error {
	setting := object.At[object.Doc](d.spec(), member)
	list := List{member, "ip_allowed_list", "prefixes"}
	for _, prefix := range prefixes {
		if setting["custom_ip_allowed_list"] != nil || setting["bypass_rate_limiting_rules"] != nil {
			return fault.New(fault.Conflict, "%s has its exemptions in prefix sets or bypass rules, which a list of addresses would remove", d.Base.Ref).
				Then("leave exempt out, and add the addresses there")
		}
		if slices.Contains(d.items(list), any(prefix)) {
			continue
		}
		if len(d.items(rules.EndpointLimits))+len(d.items(rules.BasePathLimits)) > 0 {
			d.Warn("XC has one list of exempt addresses, so they skip the limits of every other path too.")
		}
		delete(setting, "no_ip_allowed_list")
		if err := d.insertItem(list, len(d.items(list)), prefix, "exempt a wider prefix instead"); err != nil {
			return err
		}
	}
	return nil
}

// limitPath sets the limit of a path. It edits a present limit for the very same requests.
// Otherwise it adds one, ahead of the first limit that would match all its requests.
func (d *Draft) limitPath(limit RateLimit, present waap.APIRateLimit) error {
	list := rules.EndpointLimits
	others := present.Endpoints
	scope := waap.APIScope{Endpoint: limit.path, Method: waap.Methods{Methods: limit.methods}}
	entry := object.Doc{"api_endpoint_path": limit.path}
	if len(limit.methods) > 0 {
		entry["api_endpoint_method"] = object.Doc{"methods": limit.methods}
	}
	base, below := strings.CutSuffix(limit.path, "*")
	if below {
		list = rules.BasePathLimits
		others = present.Servers
		scope = waap.APIScope{BasePath: base}
		entry = object.Doc{"base_path": base}
	}
	limiter := object.Doc{"threshold": jsonNumber(limit.requests), "unit": limit.unit, "use_http_lb_user_id": object.Doc{}}

	at := len(others)
	for i, other := range others {
		if other.Covers(scope) && scope.Covers(other.APIScope) {
			held := object.At[object.Doc](d.items(list)[i])
			if other.Inline == nil {
				choose(d.schema(list).Item(), held, "inline_rate_limiter", limiter)
			}
			object.Set(held, limiter["threshold"], "inline_rate_limiter", "threshold")
			object.Set(held, limit.unit, "inline_rate_limiter", "unit")
			return nil
		}
		//guard:shadowed-limit other.Covers(scope) => false
		if other.Covers(scope) {
			d.Warn("It goes ahead of the limit for %q, which then no longer counts these requests.", rules.LimitName(other))
			at = i
			break
		}
		if other.Overlaps(scope) {
			d.Warn("The limit for %q comes first, and keeps the requests that it matches.", rules.LimitName(other))
		}
	}
	entry["any_domain"] = object.Doc{}
	entry["inline_rate_limiter"] = limiter
	return d.insertItem(list, at, object.Normalize(entry), "remove one with plan_remove_rules, by its path, and plan this with add_to")
}

// removeLimits takes out some of the load balancer's limits, which are in the order of their
// lists. With the last one, rate limiting is turned off.
func (d *Draft) removeLimits(limits []rules.Rule) error {
	if len(limits) == 0 {
		return nil
	}
	present, err := d.rulesOf(rules.RateLimit)
	if err != nil {
		return err
	}
	for _, limit := range slices.Backward(limits) {
		// A limit has no name, so it goes by its place. That must still hold the same one.
		isUnchanged := func(p rules.Rule) bool { return p.Same(limit) && p.Does() == limit.Does() }
		if !slices.ContainsFunc(present, isUnchanged) {
			return d.errChangedMeanwhile()
		}
		if limit.Index != rules.NoIndex {
			d.removeAt(limit.List, limit.Index)
		}
	}
	if len(limits) == len(present) {
		if len(d.items(List{siteLimit, "policies", "policies"})) > 0 {
			d.Warn("The rate limiter policies go too.")
		}
		d.Choose("disable_rate_limit")
	}
	return nil
}
