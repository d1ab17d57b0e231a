package edit

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// What a custom rule can do.
const (
	Deny      = "deny"
	Allow     = "allow"
	Challenge = "challenge"
	Log       = "log"
)

// CustomWords is a custom rule as a person gives it. A request must match each of Path,
// Header, Query, UserAgent, Methods and Clients that is set.
type CustomWords struct {
	Action, Name, Reason           string
	Path, Header, Query, UserAgent string
	Methods, Clients               []string
}

// A Custom rule denies, allows, challenges or logs some requests. XC ANDs the matchers of an
// entry, so a rule for several sorts of client takes one entry for each sort.
type Custom struct {
	// Name is empty if one is to be made up, from stem.
	Name   string
	Action string

	stem, reason string
	expires      time.Time
	path         typedPath
	// matchers has one item for each entry: what the entry matches, apart from domains. If it
	// is empty, the present rule of this name keeps its matchers.
	matchers []object.Doc
}

// maxCustomName leaves room for the suffix that [partName] adds.
const maxCustomName = 52

// ParseCustom reads a custom rule. Its error names all that is wrong with it.
func ParseCustom(words CustomWords, expires time.Time, widest PrefixLimit) (Custom, error) {
	path, badPath := parsePath(words.Path)
	rule := Custom{Name: words.Name, Action: words.Action, reason: words.Reason, expires: expires, path: path}
	request := object.Doc{}
	addPath(request, path.path)
	bad := []error{
		checkCustomName(words.Name),
		badPath,
		addMethods(request, words.Methods),
		addHeader(request, words.Header),
		addUserAgent(request, words.UserAgent),
		addQuery(request, words.Query),
	}
	var clients []rules.Client
	if len(words.Clients) > 0 {
		var err error
		clients, err = ParseClients(words.Clients, widest)
		bad = append(bad, err)
	}
	isJA4 := func(c rules.Client) bool { return c.JA4 != "" }
	if words.Action == Challenge && slices.ContainsFunc(clients, isJA4) {
		bad = append(bad, errChallengeByJA4)
	}
	if err := fault.Join(bad...); err != nil {
		return rule, err
	}
	if len(request)+len(clients) == 0 {
		if words.Name == "" {
			return rule, errNothingToMatch
		}
		return rule, nil
	}

	for _, sender := range senderMatchers(clients) {
		maps.Copy(sender, request)
		rule.matchers = append(rule.matchers, object.Normalize(sender))
	}
	rule.stem = nameStem(words, path.path, clients)
	return rule, nil
}

// nameStem makes the start of a name from the first thing that a rule matches by.
func nameStem(words CustomWords, path string, clients []rules.Client) string {
	const maxLength = 40
	headerName, _, _ := strings.Cut(words.Header, ":")
	queryName, _, _ := strings.Cut(words.Query, "=")
	about := cmp.Or(
		strings.Trim(path, "/*"),
		strings.Join(prose.Each(clients, rules.Client.String), "-"),
		headerName,
		queryName,
		words.UserAgent,
		strings.Join(words.Methods, "-"),
	)
	about = notInName.ReplaceAllString(strings.ToLower(about), "-")
	about = about[:min(len(about), maxLength)]
	return strings.ReplaceAll("rule-"+about, rules.PartSeparator, "-part")
}

var errChallengeByJA4 = fault.Invalid("XC cannot challenge by JA4").Then("deny it, or challenge by address, network or country")

var errNothingToMatch = fault.Invalid("the rule has nothing to match").Then("give path, method, header, query, user_agent or client, or the name of a rule to change")

func checkCustomName(name string) error {
	switch {
	case name == "":
		return nil
	case len(name) > maxCustomName:
		return fault.Invalid("name is longer than %d characters", maxCustomName).Then("shorten it")
	case name == handOnName || strings.Contains(name, rules.PartSeparator):
		return fault.Invalid("the name %s, and names with %s, are reserved for this server", handOnName, rules.PartSeparator).Then("choose another")
	}
	return CheckName(name)
}

var placeholder = regexp.MustCompile(`\{[^/{}]*\}`)

func addPath(matchers object.Doc, path string) {
	if path == "" {
		return
	}
	base, below := strings.CutSuffix(path, "*")
	literals := placeholder.Split(base, -1)
	switch {
	case len(literals) > 1:
		regex := "^" + strings.Join(prose.Each(literals, regexp.QuoteMeta), anySegment)
		if below {
			regex += "(?s:.*)" // a decoded path can hold a line break
		}
		matchers["path"] = object.Doc{"regex_values": []any{regex + "$"}}
	case below:
		matchers["path"] = object.Doc{"prefix_values": []any{base}}
	default:
		matchers["path"] = object.Doc{"exact_values": []any{base}}
	}
}

func addMethods(matchers object.Doc, items []string) error {
	methods, err := parseMethods(items)
	if len(methods) > 0 {
		matchers["http_method"] = object.Doc{"methods": methods}
	}
	return err
}

var headerNameForm = regexp.MustCompile("^[a-z0-9!#$%&'+.^_`|~-]+$")

// addHeader reads "Name", for a header that is present, or "Name: value".
func addHeader(matchers object.Doc, text string) error {
	if text == "" {
		return nil
	}
	name, value, _ := strings.Cut(text, ":")
	name = strings.ToLower(strings.TrimSpace(name))
	if !headerNameForm.MatchString(name) {
		return fault.Invalid("header does not start with a header's name").Then("write it as X-Debug, or as X-Api-Version: *jndi*")
	}
	appendMatcher(matchers, "headers", valueMatcher("name", name, strings.Split(strings.TrimSpace(value), "*")))
	return nil
}

// addUserAgent matches the user agents that contain some text, in any case.
func addUserAgent(matchers object.Doc, text string) error {
	if text == "" {
		return nil
	}
	if strings.Trim(text, "* ") == "" {
		return fault.Invalid("user_agent would match every request").Then("give text that it contains, such as sqlmap")
	}
	pattern := "*" + strings.Trim(text, "*") + "*"
	appendMatcher(matchers, "headers", valueMatcher("name", "user-agent", strings.Split(pattern, "*")))
	return nil
}

// addQuery reads "name", for a parameter that is present, or "name=value".
func addQuery(matchers object.Doc, text string) error {
	if text == "" {
		return nil
	}
	text = strings.TrimPrefix(text, "?")
	key, value, _ := strings.Cut(text, "=")
	if key == "" || strings.Contains(text, "&") || strings.ContainsAny(key, "* ") {
		return fault.Invalid("query must name one parameter").Then("write it as cmd, or as cmd=*wget*")
	}
	// XC compares the decoded value, and people copy one from a URL.
	literals := prose.Each(strings.Split(value, "*"), unescaped) // %2A is a literal star, not a wildcard
	appendMatcher(matchers, "query_params", valueMatcher("key", unescaped(key), literals))
	return nil
}

func appendMatcher(matchers object.Doc, member string, matcher object.Doc) {
	matchers[member] = append(object.At[[]any](matchers, member), matcher)
}

// valueMatcher matches a header or a parameter that is present, has a value, or fits a pattern.
// literals are the texts around its wildcards. In a pattern, case does not matter.
func valueMatcher(nameMember, name string, literals []string) object.Doc {
	matcher := object.Doc{nameMember: name}
	switch {
	case strings.Join(literals, "") == "":
		matcher["check_present"] = object.Doc{}
	case len(literals) > 1:
		// An attacker can send a line break, which a dot does not match by default.
		escaped := prose.Each(prose.Each(literals, strings.ToLower), regexp.QuoteMeta)
		regex := "(?s)^" + strings.Join(escaped, ".*") + "$"
		matcher["item"] = object.Doc{"regex_values": []any{regex}, "transformers": []any{"LOWER_CASE"}}
	default:
		matcher["item"] = object.Doc{"exact_values": []any{literals[0]}}
	}
	return matcher
}

// senderMatchers returns the matcher of each entry that some clients need, or one empty matcher for none.
func senderMatchers(clients []rules.Client) []object.Doc {
	// XC's limit on the networks, and on the fingerprints, of one entry.
	const perEntry = 16
	var ipv4, ipv6, countries, fingerprints []string
	var networks []uint32
	for _, client := range clients {
		switch {
		case client.AS != 0:
			networks = append(networks, client.AS)
		case client.Country != "":
			countries = append(countries, client.Country)
		case client.JA4 != "":
			fingerprints = append(fingerprints, client.JA4)
		case client.Prefix.Addr().Is4():
			ipv4 = append(ipv4, client.Prefix.String())
		default:
			ipv6 = append(ipv6, client.Prefix.String())
		}
	}

	var all []object.Doc
	if len(ipv4)+len(ipv6) > 0 {
		all = append(all, object.Doc{"ip_prefix_list": toDoc(struct {
			IPv4 []string `json:"ip_prefixes,omitempty"`
			IPv6 []string `json:"ipv6_prefixes,omitempty"`
		}{ipv4, ipv6})})
	}
	for some := range slices.Chunk(networks, perEntry) {
		all = append(all, object.Doc{"asn_list": toDoc(waap.ASNumbers{Numbers: some})})
	}
	if len(countries) > 0 {
		// A policy's rule has no country_list. XC would drop one, and the rule would match everyone.
		selector := "geoip.ves.io/country in (" + strings.Join(distinct(countries), ", ") + ")"
		all = append(all, object.Doc{"client_selector": object.Doc{"expressions": []any{selector}}})
	}
	for some := range slices.Chunk(fingerprints, perEntry) {
		all = append(all, object.Doc{"ja4_tls_fingerprint": object.Doc{"exact_values": some}})
	}
	if len(all) == 0 {
		return []object.Doc{{}}
	}
	return all
}

// partName names the entry with the given index, from 0, of a custom rule.
func partName(name string, index int) string {
	if index == 0 {
		return name
	}
	return name + rules.PartSeparator + strconv.Itoa(index+1)
}
