package edit

import (
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// XC's two kinds of rate limit, which exclude each other.
const (
	siteLimit = "rate_limit"
	apiLimit  = "api_rate_limit"
	// maxRate is XC's own limit.
	maxRate = 8192
)

// The lists of an api_rate_limit. Their rules have no names, and the first match applies.
var (
	endpointLimits = List{apiLimit, "api_endpoint_rules"}
	basePathLimits = List{apiLimit, "server_url_rules"}
)

// A RateLimit holds each client to some requests in a period: on a whole load balancer,
// on one path, or on all below a path that ends in *.
type RateLimit struct {
	requests, periods int
	unit, path        string
	methods, exempt   []string
}

var (
	periodForm = regexp.MustCompile(`^(?:per |/)? *([1-9]\d{0,3})? *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$`)
	urlStart   = regexp.MustCompile(`^(?i:https?)://[^/]*`)
	pathForm   = regexp.MustCompile(`^/[^?#*\s]*\*?$`)
)

// ParseRateLimit reads a limit. Its error names all that is wrong with it.
func ParseRateLimit(requests int, per, path string, methods, exempt []string, width Width) (RateLimit, error) {
	l := RateLimit{requests: requests, periods: 1, path: urlStart.ReplaceAllString(path, "")}
	var bad []error
	refuse := func(next, format string, args ...any) {
		bad = append(bad, fault.Invalid(format, args...).Then("%s", next))
	}
	if requests < 1 || requests > maxRate {
		refuse("for more, use a shorter period", "limit %d is not from 1 to %d", requests, maxRate)
	}
	if m := periodForm.FindStringSubmatch(strings.ToLower(per)); m == nil {
		refuse("write per as second, minute, hour or 5m", "per %.40q is not a period", per)
	} else {
		l.periods, _ = strconv.Atoi(cmp.Or(m[1], "1"))
		l.unit = map[byte]string{'s': "SECOND", 'm': "MINUTE", 'h': "HOUR"}[m[2][0]]
	}
	if longer := map[string]string{"SECOND": "MINUTE", "MINUTE": "HOUR"}[l.unit]; l.periods == 60 && longer != "" {
		l.periods, l.unit = 1, longer
	}
	if path != "" && !pathForm.MatchString(l.path) {
		refuse("write path as /login, /users/{id} or /api/*", "path must start with /, and have no query, no space and no * but at its end")
	}
	//guard:limit-oracle singlesOutToken(l.path) => false
	if singlesOutToken(l.path) {
		refuse("write {id} for the whole segment, or put a slash before the *", "path holds a token, or tells one masked token from another")
	}
	if path != "" && l.periods > 1 {
		refuse("write per as second, minute or hour", "XC counts a path's requests over one unit of time, not %d", l.periods)
	}
	known := catalog.HTTPLoadBalancer.Schema().Member(apiLimit).Member(endpointLimits[1]).Item().Member("api_endpoint_method").Member("methods").Item()
	for _, method := range methods {
		if method = strings.ToUpper(method); known.Check(method) != nil {
			refuse("use a method such as POST", "%.40q is not a method that XC knows", method)
		}
		l.methods = append(l.methods, method)
	}
	if l.methods = slices.Compact(slices.Sorted(slices.Values(l.methods))); slices.Contains(l.methods, "ANY") {
		l.methods = nil
	}
	if len(l.methods) > 0 && (path == "" || strings.HasSuffix(path, "*")) {
		refuse("give such a path, or no method", "XC limits a method only on one whole path")
	}
	for _, item := range exempt {
		switch prefix, err := width.Parse(parse.Refang(item)); {
		case err != nil:
			refuse("write exempt as addresses or prefixes", "exempt %v", err)
		case prefix.Addr().Is6():
			refuse("exempt IPv6 through a prefix set, in the XC console", "XC's list of exempt addresses takes no IPv6, such as %s", prefix)
		default:
			l.exempt = append(l.exempt, prefix.String())
		}
	}
	return l, fault.Join(bad...)
}

// singlesOutToken reports whether a limit would copy a token, or its impact spell one out.
func singlesOutToken(path string) bool {
	base, below := strings.CutSuffix(path, "*")
	return holdsToken(base) || (below && logs.MaySpellToken(waap.Scope{PathPrefix: base}))
}

// SetRateLimit sets a limit, in place of any for the very same requests. All else about
// the present limits stays.
func (d *Draft) SetRateLimit(l RateLimit) error {
	spec, err := view[waap.Spec](d)
	if err != nil {
		return err
	}
	kind, other := siteLimit, apiLimit
	if l.path != "" {
		kind, other = other, kind
	}
	//guard:other-limit e.List[0] == other => false
	if isOther := func(e Entry) bool { return e.List[0] == other }; slices.ContainsFunc(RateEntries(d.Base.Ref, &spec), isOther) {
		return fault.New(fault.Conflict, "%s has a %s, which this would remove: XC limits either a whole load balancer or its paths", d.Base.Ref, other).
			Then("to replace it, call plan_remove_rules with rules %s, and then this again with add_to", other)
	}
	limit := object.At[object.Doc](d.spec(), kind)
	if limit == nil {
		if limit = (object.Doc{"no_ip_allowed_list": object.Doc{}}); kind == siteLimit {
			limit["no_policies"] = object.Doc{}
		}
		choose(d.Base.Kind.Schema(), d.spec(), kind, limit)
	}
	if err := d.exempt(kind, l.exempt); err != nil {
		return err
	}
	if kind == apiLimit {
		return d.limitPath(l, spec.APIRateLimit)
	}
	if len(spec.RateLimit.Own.Policies) > 0 {
		d.Warn("The rate limiter policies stay, and come before this limit.")
	}
	was := cmp.Or(spec.RateLimit.Limiter, &waap.Rate{})
	if was.Burst > 1 {
		d.Warn("The present burst multiplier stays, so a client may briefly send %d times the limit.", was.Burst)
	}
	object.Set(limit, jsonNumber(l.requests), "rate_limiter", "total_number")
	object.Set(limit, l.unit, "rate_limiter", "unit")
	object.Set(limit, jsonNumber(max(1, was.Burst)), "rate_limiter", "burst_multiplier")
	if was.Total == 0 || max(1, was.Periods) != l.periods {
		object.Set(limit, jsonNumber(l.periods), "rate_limiter", "period_multiplier")
	}
	return nil
}

func jsonNumber(n int) json.Number { return json.Number(strconv.Itoa(n)) }

// exempt adds to the addresses that a kind of limit leaves alone.
func (d *Draft) exempt(kind string, prefixes []string) error {
	limit, list := object.At[object.Doc](d.spec(), kind), List{kind, "ip_allowed_list", "prefixes"}
	for _, prefix := range prefixes {
		if limit["custom_ip_allowed_list"] != nil || limit["bypass_rate_limiting_rules"] != nil {
			return fault.New(fault.Conflict, "%s has its exemptions in prefix sets or bypass rules, which a list of addresses would remove", d.Base.Ref).
				Then("leave exempt out, and add the addresses there")
		}
		if slices.Contains(d.items(list), any(prefix)) {
			continue
		}
		if len(d.items(endpointLimits))+len(d.items(basePathLimits)) > 0 {
			d.Warn("XC has one list of exempt addresses, so they skip the limits of every other path too.")
		}
		delete(limit, "no_ip_allowed_list")
		if err := d.insertItem(list, len(d.items(list)), prefix, "exempt a wider prefix instead"); err != nil {
			return err
		}
	}
	return nil
}

// insertItem inserts into a list whose items never expire. wayOut is for one that is full.
func (d *Draft) insertItem(l List, at int, item any, wayOut string) error {
	if held, room := len(d.items(l)), d.schema(l).MaxItems(); room > 0 && held >= room {
		return fault.New(fault.Conflict, "%s of %s is full, with %d entries", l, d.Base.Ref, held).Then("%s", wayOut)
	}
	object.Set(d.spec(), slices.Insert(slices.Clone(d.items(l)), at, item), l...)
	return nil
}

// limitPath puts a path's rule ahead of the first that would take all its requests.
func (d *Draft) limitPath(l RateLimit, present waap.APIRateLimit) error {
	list, rules := endpointLimits, present.Endpoints
	scope := waap.APIScope{Endpoint: l.path, Method: waap.Methods{Methods: l.methods}}
	rule := object.Doc{"api_endpoint_path": l.path}
	if base, below := strings.CutSuffix(l.path, "*"); below {
		list, rules, scope, rule = basePathLimits, present.Servers, waap.APIScope{BasePath: base}, object.Doc{"base_path": base}
	} else if len(l.methods) > 0 {
		rule["api_endpoint_method"] = object.Doc{"methods": l.methods}
	}
	limiter := object.Doc{"threshold": jsonNumber(l.requests), "unit": l.unit, "use_http_lb_user_id": object.Doc{}}
	at := len(rules)
	for i, r := range rules {
		switch covers := r.Covers(scope); {
		case covers && scope.Covers(r.APIScope):
			held := object.At[object.Doc](d.items(list)[i])
			if r.Inline == nil {
				choose(d.schema(list).Item(), held, "inline_rate_limiter", limiter)
			}
			object.Set(held, limiter["threshold"], "inline_rate_limiter", "threshold")
			object.Set(held, l.unit, "inline_rate_limiter", "unit")
			return nil
		//guard:shadowed-limit case covers: => case false:
		case covers:
			d.Warn("It goes ahead of the limit for %q, which then no longer counts these requests.", rateName(r))
			at = i
		case r.Overlaps(scope):
			d.Warn("The limit for %q comes first, and keeps the requests that it matches.", rateName(r))
		}
		if at == i {
			break
		}
	}
	rule["any_domain"], rule["inline_rate_limiter"] = object.Doc{}, limiter
	return d.insertItem(list, at, object.Normalize(rule), "remove one with plan_remove_rules, by its path, and plan this with add_to")
}

// rateName stands in for the name that a path's rule lacks: "POST /login", or "/api/*".
func rateName(r waap.APIRate) string {
	if r.Endpoint == "" {
		return r.BasePath + "*"
	}
	if r.Method.Invert || slices.Contains(r.Method.Methods, "ANY") {
		return r.Endpoint
	}
	return strings.TrimSpace(strings.Join(r.Method.Methods, "|") + " " + r.Endpoint)
}

// removeRates takes out some of the load balancer's limits. With the last goes all of its kind.
func (d *Draft) removeRates(entries []Entry) error {
	spec, err := view[waap.Spec](d)
	if err != nil || len(entries) == 0 {
		return err
	}
	present := RateEntries(d.Base.Ref, &spec)
	for _, e := range slices.Backward(entries) {
		if !slices.ContainsFunc(present, func(p Entry) bool { return reflect.DeepEqual(p, e) }) {
			return fault.New(fault.Conflict, "%s changed while it was being read", d.Base.Ref).Then("plan again")
		}
		if e.List[0] == apiLimit {
			object.Set(d.spec(), slices.Delete(d.items(e.List), e.index, e.index+1), e.List...)
		}
	}
	if len(entries) == len(present) {
		if len(spec.RateLimit.Own.Policies) > 0 {
			d.Warn("The rate limiter policies go too.")
		}
		d.Choose("disable_rate_limit")
	}
	return nil
}
