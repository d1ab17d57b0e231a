package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A ruleList says how to speak of the rules of one list.
type ruleList struct {
	noun           string
	added, removed func(rule any)
	// changed reports whether it could explain a rule that kept its name. It may be nil.
	changed func(before, after any) bool
}

func (t *telling) rules(l ruleList, before, after []any) {
	for _, c := range diff.Compute(object.Doc{"": before}, object.Doc{"": after}) {
		switch expires := expiry(c.Old); {
		case len(c.Path) > 1: // inside a named rule
			was, _ := c.Path[:2].Find(object.Doc{"": before})
			is, _ := c.Path[:2].Find(object.Doc{"": after})
			if l.changed == nil || !l.changed(was, is) {
				t.say("Changes the "+l.noun, diff.Quote(c.Path[1].Key), "of", "; only the list of changes below says how")
			}
		case c.Op == diff.Move:
			t.say("Reorders", "the "+l.noun+"s", "of", "")
		case c.Op == diff.Add:
			l.added(c.New)
		case !expires.IsZero() && expires.Before(t.now):
			t.say("Removes the expired "+l.noun, diff.Quote(object.RuleName(c.Old)), "from", "")
		default:
			l.removed(c.Old)
		}
	}
}

func expiry(rule any) time.Time {
	expires, _ := time.Parse(time.RFC3339, object.At[string](rule, "expiration_timestamp")) // zero is never
	return expires
}

// lifetime says for how long a rule will hold.
func (t *telling) lifetime(rule any) string {
	expires := expiry(rule).UTC()
	switch {
	case object.At[bool](rule, "metadata", "disable"):
		return ", in a rule that is disabled"
	case !object.Unset(object.At[any](rule, "expiration_ttl")):
		return ", for as long as XC decides"
	case expires.IsZero():
		return ", permanently"
	case !expires.After(t.now):
		return ", in a rule that has already expired"
	}
	layout := "2 Jan 2006 15:04 UTC"
	if expires.Format(time.DateOnly) == t.now.UTC().Format(time.DateOnly) {
		layout = "15:04 UTC"
	}
	return ", for " + span(expires.Sub(t.now)) + ", until " + expires.Format(layout)
}

// span gives a length in its two largest units, without the moments that planning took.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	d = (d + time.Minute - 1).Truncate(time.Minute)
	large, small := prose.Count(int(d/time.Hour), "hour"), prose.Count(int(d%time.Hour/time.Minute), "minute")
	if d >= day {
		d = d.Round(time.Hour)
		large, small = prose.Count(int(d/day), "day"), prose.Count(int(d%day/time.Hour), "hour")
	}
	return strings.Join(slices.DeleteFunc([]string{large, small}, func(part string) bool { return part[0] == '0' }), " ")
}

func (t *telling) clients(before, after object.Doc) {
	block := func(rule any) { t.say("Blocks", whom(rule), "on", t.lifetime(rule)) }
	unblock := func(rule any) { t.say("Removes the block of", whom(rule), "from", "") }
	t.rules(ruleList{noun: "block", added: block, removed: unblock, changed: t.retimed("Blocks")}, takeList(before, "blocked_clients"), takeList(after, "blocked_clients"))
	t.rules(ruleList{noun: "DDoS rule", added: block, removed: unblock, changed: t.retimed("Blocks")}, takeList(before, "ddos_mitigation_rules"), takeList(after, "ddos_mitigation_rules"))
	t.rules(ruleList{
		noun:    "trusted client",
		changed: t.retimed("Trusts"),
		added:   func(rule any) { t.say("Lets", whom(rule), "skip "+skipped(rule)+" on", t.lifetime(rule)) },
		removed: func(rule any) { t.say("Stops trusting", whom(rule), "on", "") },
	}, takeList(before, "trusted_clients"), takeList(after, "trusted_clients"))
}

// retimed explains a rule for the same clients that ends at another time. Its other
// changes, if it has any, are left to be owned up to.
func (t *telling) retimed(verb string) func(was, is any) bool {
	return func(was, is any) bool {
		if whom(was) != whom(is) || expiry(was).Equal(expiry(is)) {
			return false
		}
		t.say(verb, whom(is), "on", t.lifetime(is)+", in place of the present term")
		return !slices.ContainsFunc(diff.Compute(object.At[object.Doc](was), object.At[object.Doc](is)), func(c diff.Change) bool {
			return !object.Unset(c.New) && !c.Path.Under("expiration_timestamp") && !c.Path.Under("metadata", "description") || c.Path.Under("metadata", "disable") && c.Old == true
		})
	}
}

// whom says whose requests a client rule or a DDoS rule matches.
func whom(rule any) string {
	var parts []string
	add := func(label string, values ...string) {
		if values = slices.DeleteFunc(values, func(s string) bool { return s == "" }); len(values) > 0 {
			parts = append(parts, label+prose.List(values))
		}
	}
	source := object.At[any](rule, "ddos_client_source")
	add("", address(cmp.Or(object.At[string](rule, "ip_prefix"), object.At[string](rule, "ipv6_prefix"))))
	add("everyone in ", prose.Each(texts(object.At[any](rule, "as_number"), object.At[any](source, "asn_list", "as_numbers")), func(n string) string { return "AS" + n })...)
	add("everyone in country ", trimmed("COUNTRY_", texts(object.At[any](source, "country_list")))...)
	add("every client with JA4 ", quoted(texts(object.At[any](source, "ja4_tls_fingerprint_matcher", "exact_values")))...)
	if object.At[any](source, "tls_fingerprint_matcher") != nil {
		add("", "clients with certain TLS fingerprints")
	}
	list := object.At[any](rule, "ip_prefix_list")
	if prefixes := prose.Each(texts(object.At[any](list, "ip_prefixes"), object.At[any](list, "ipv6_prefixes")), address); object.At[bool](list, "invert_match") {
		add("EVERYONE EXCEPT ", cmp.Or(prose.List(prefixes), "nobody"))
	} else {
		add("", prefixes...)
	}
	add("the user ", quoted(texts(object.At[any](rule, "user_identifier")))...)
	if object.At[any](rule, "http_header") != nil {
		add("", "anyone who sends a certain header")
	}
	return cmp.Or(strings.Join(parts, " or "), "the clients of rule "+diff.Quote(object.RuleName(rule)))
}

func address(prefix string) string {
	if strings.Contains(prefix, ":") {
		return strings.TrimSuffix(prefix, "/128")
	}
	return strings.TrimSuffix(prefix, "/32")
}

func skipped(rule any) string {
	plain := strings.NewReplacer("waf", "the WAF", "mum", "malicious user mitigation", "bot", "bot defense", "ip_", "IP ", "api_", "API ", "ddos", "DDoS", "_", " ")
	controls := prose.Each(trimmed("SKIP_PROCESSING_", texts(object.At[any](rule, "actions"))), func(action string) string { return plain.Replace(strings.ToLower(action)) })
	if object.At[any](rule, "skip_processing") != nil || len(controls) == 0 {
		return "the WAF and perhaps more"
	}
	return prose.List(controls)
}

// texts returns each scalar that is set, and each item of each list.
func texts(values ...any) []string {
	var all []string
	for _, value := range values {
		if list, ok := value.([]any); ok {
			all = append(all, texts(list...)...)
		} else if !object.Unset(value) {
			all = append(all, fmt.Sprint(value))
		}
	}
	return all
}

func trimmed(prefix string, words []string) []string {
	return prose.Each(words, func(word string) string { return strings.TrimPrefix(word, prefix) })
}

func quoted(values []string) []string {
	return prose.Each(values, func(value string) string { return diff.Quote(value) })
}
