package edit

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	// maxClients keeps a plan within what a person is asked to review.
	maxClients = 20
	// maxASNumber is XC's own limit.
	maxASNumber = 401308
)

var (
	// networkForm is AS64500, or NAME(64500) as results print it. The name cannot hide an address or a list.
	networkForm = regexp.MustCompile(`^(?i:asn?[ :]*(\d{1,9})|\pL[^,:()]*(?:, *(?:inc|llc|ltd)\.?)? *\((\d{1,9})\))$`)
	countryForm = regexp.MustCompile(`^(?i:country *[:_= ] *)(.*)$`)
	ja4Form     = regexp.MustCompile(`^(?:ja4 *[:= ] *)?([a-z0-9]{10}_[0-9a-f]{12}_[0-9a-f]{12})$`)

	betweenAddresses = regexp.MustCompile(`[\s;]+(?:and\s+)?`)
)

// ParseClients reads a list of clients, and leaves out those that are inside another. Its
// error names every bad one.
func ParseClients(items []string, widest PrefixLimit) ([]rules.Client, error) {
	items = splitAddresses(rejoinCompanyName(items, widest))
	switch {
	case len(items) == 0:
		return nil, fault.Invalid("client names nobody").Then("give an address, such as 192.0.2.1")
	case len(items) > maxClients:
		return nil, fault.Invalid("client lists %d, and the most is %d", len(items), maxClients).Then("make several plans, or keep them in an ip_prefix_set")
	}

	var clients []rules.Client
	var bad []error
	for _, item := range items {
		client, err := parseClient(item, widest)
		if err != nil {
			bad = append(bad, err)
		} else if !slices.Contains(clients, client) {
			clients = append(clients, client)
		}
	}
	insideNoOther := func(client rules.Client) bool {
		return !slices.ContainsFunc(clients, func(wider rules.Client) bool { return wider != client && wider.Covers(client) })
	}
	return filter(clients, insideNoOther), fault.Join(bad...)
}

// rejoinCompanyName undoes the split of a network such as "Example, Inc.(64500)" at its comma.
func rejoinCompanyName(items []string, widest PrefixLimit) []string {
	whole := strings.Join(items, ", ")
	if len(items) != 2 || !networkForm.MatchString(whole) {
		return items
	}
	if _, err := parseClient(items[0], widest); err == nil {
		return items
	}
	return []string{whole}
}

// splitAddresses takes apart each item that is several addresses with no comma between them.
func splitAddresses(items []string) []string {
	notAnAddress := func(text string) bool {
		_, err := rules.ParsePrefix(parse.Refang(text))
		return err != nil
	}
	var split []string
	for _, item := range items {
		parts := betweenAddresses.Split(item, -1)
		if slices.ContainsFunc(parts, notAnAddress) {
			parts = []string{item}
		}
		split = append(split, parts...)
	}
	return split
}

// parseClient reads an address, a prefix, AS64500, country:NL or ja4:FINGERPRINT.
func parseClient(text string, widest PrefixLimit) (rules.Client, error) {
	refuse := func(format string, args ...any) (rules.Client, error) {
		return rules.Client{}, fault.Invalid("client "+format, args...).Then("write each as an address, a prefix, AS64500, country:NL or ja4:FINGERPRINT")
	}
	network := networkForm.FindStringSubmatch(text)
	if network != nil {
		number, _ := strconv.ParseUint(network[1]+network[2], 10, 32) // nine digits fit
		if number > maxASNumber {
			return refuse("AS%d is past %d, the highest as_number that XC takes", number, maxASNumber)
		}
		if number > 0 {
			return rules.Client{AS: uint32(number)}, nil
		}
	}
	country := countryForm.FindStringSubmatch(text)
	if country != nil {
		code := strings.ToUpper(country[1])
		countries := rules.DDoS.List().Schema(catalog.HTTPLoadBalancer).Item().Member("ddos_client_source").Member("country_list").Item()
		if len(code) != 2 || countries.Check("COUNTRY_"+code) != nil {
			return refuse("%.60q is not a country's ISO code, such as NL or GB", text)
		}
		return rules.Client{Country: code}, nil
	}
	lower := strings.ToLower(text)
	ja4 := ja4Form.FindStringSubmatch(lower)
	if ja4 != nil {
		return rules.Client{JA4: ja4[1]}, nil
	}
	if strings.HasPrefix(lower, "ja4") {
		return refuse("%.60q is not a JA4 fingerprint of 36 characters", text)
	}
	// An event names its user as IP-192.0.2.1.
	prefix, err := widest.Parse(strings.TrimPrefix(parse.Refang(text), "IP-"))
	if err != nil {
		return refuse("%v", err)
	}
	return rules.Client{Prefix: prefix}, nil
}

// skipNames maps the names that a trace gives controls to XC's, where they differ.
var skipNames = map[string]string{
	"BOT_DEFENSE": "BOT", "BOTS": "BOT", "MALICIOUS_USERS": "MUM", "API_VALIDATION": "OAS_VALIDATION",
	"DDOS": "DDOS_PROTECTION", "DDOS_RULES": "DDOS_PROTECTION", "MALWARE": "MALWARE_PROTECTION",
}

// ParseSkips returns XC's actions for the controls that a trusted client is to skip: by default, the WAF.
func ParseSkips(items []string) ([]string, error) {
	if len(items) == 0 {
		return []string{skipWAF}, nil
	}
	known := rules.Trusted.List().Schema(catalog.HTTPLoadBalancer).Item().Member("actions").Item().Enum()
	var actions []string
	var bad []error
	for _, item := range items {
		name := strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToUpper(item))
		name = strings.TrimPrefix(name, rules.SkipPrefix)
		action := rules.SkipPrefix + cmp.Or(skipNames[name], name)
		if !slices.Contains(known, action) {
			names := prose.Each(known, func(action string) string { return strings.ToLower(strings.TrimPrefix(action, rules.SkipPrefix)) })
			bad = append(bad, fault.Invalid("a trusted client cannot skip %.40q", item).Then("it can skip %s", prose.List(names)))
		} else if !slices.Contains(actions, action) {
			actions = append(actions, action)
		}
	}
	return actions, fault.Join(bad...)
}
