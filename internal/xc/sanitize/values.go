package sanitize

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A carrier is the part of a request or response that a value in a spec is sent in
// or compared with. A shared secret can stand in any of them, under any name.
type carrier int

const (
	nowhere carrier = iota
	// header holds headers to match, or to send with a health check.
	header
	// credential holds what is there to prove who the sender is.
	credential
	// input holds parameters, bodies and claims.
	input
	// payload is what a TCP or UDP probe sends and expects, perhaps in hexadecimal.
	payload
)

// carriers are the members of F5's schemas below which such values stand.
var carriers = map[string]carrier{
	"headers": header, "response_headers_to_add": header, "http_header_criteria": header,

	"http_header": credential, "request_headers_to_add": credential, "custom_header_value": credential,
	"request_cookies_to_add": credential, "response_cookies_to_add": credential, "cookie_matchers": credential, "cookie_matcher": credential,
	"user_identity_matcher": credential,

	"query_params": input, "query_parameters": input, "replace_params": input, "arg_matchers": input, "body_matcher": input, "jwt_claims": input,

	"send_payload": payload, "expected_response": payload, "send": payload, "receive": payload,
}

var (
	// nameMembers say which header, cookie or parameter is meant. Any other text below
	// a carrier is a value, in a member that F5 adds later too.
	nameMembers = []string{"name", "key", "field_name", "header_name"}
	// settingMembers say how a value is compared or set.
	settingMembers = []string{"transformers", "add_domain", "add_path", "add_expiry"}
	// protocolHeaders have values that the protocol prescribes, or that every visitor is sent.
	protocolHeaders = []string{
		"accept", "accept-charset", "accept-encoding", "accept-language", "cache-control", "connection", "content-encoding", "content-length",
		"content-type", "host", "pragma", "range", "transfer-encoding", "upgrade", "x-forwarded-port", "x-forwarded-proto",
		"access-control-allow-origin", "content-security-policy", "permissions-policy", "referrer-policy", "strict-transport-security",
		"x-content-type-options", "x-frame-options", "x-xss-protection",
	}
	// clientHeaders describe the client, unless an operator made one a password.
	clientHeaders = []string{"forwarded", "origin", "referer", "user-agent", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "x-requested-with"}
)

// A carried value is one text below a carrier.
type carried struct {
	in         carrier
	name, text string
}

// mayBeSecret is the test for a value that comes from the tenant. It goes only by where the
// value stands, and spares just the standard headers.
func (c carried) mayBeSecret() bool {
	return c.in != header || !slices.Contains(protocolHeaders, strings.ToLower(c.name))
}

// looksSecret is the milder test for a value that a caller typed, and so already knows. It also
// goes by the value's name and text.
func (c carried) looksSecret() bool {
	text := c.text
	switch c.in {
	case credential:
		return true
	case header:
		if !slices.Contains(clientHeaders, strings.ToLower(c.name)) {
			return c.mayBeSecret()
		}
	case payload:
		if data, err := hex.DecodeString(text); err == nil {
			text = string(data)
		}
		if Credential(text) {
			return true
		}
	case input, nowhere:
	}
	return Credential(c.name) || random(text) || Value(text) != text
}

// CustomRuleNote ends the description of each rule that plan_add_rule writes. Its values were
// typed by a caller, so fewer of them are masked. It is stored in tenants, and must not change.
const CustomRuleNote = "Custom rule."

// A CustomRule has the facts about such a rule that decide which of its values may be shown.
// Specs and the sentences about them both go by it.
type CustomRule struct {
	// Refuses says that it denies or challenges the requests that it matches.
	Refuses bool
	// Inverts says that a header's or a query parameter's matcher is inverted. The rule then
	// refuses the requests that lack a value.
	Inverts bool
}

func customRuleOf(spec object.Doc) CustomRule {
	challenges := spec["enable_javascript_challenge"] != nil || spec["enable_captcha_challenge"] != nil
	matchers := slices.Concat(object.At[[]any](spec, "headers"), object.At[[]any](spec, "query_params"))
	isInverted := func(matcher any) bool { return object.At[bool](matcher, "invert_matcher") }
	return CustomRule{Refuses: spec["action"] == "DENY" || challenges, Inverts: slices.ContainsFunc(matchers, isInverted)}
}

// hides reports whether a value of the rule is masked. A value for which requests are refused
// is a sign of an attack. One that lets them in, or that they must have, may be a password.
func (r CustomRule) hides(c carried) bool {
	if r.Inverts {
		return c.mayBeSecret() // no tool writes such a rule, so someone in the tenant has edited it
	}
	//guard:custom-rule-values r.Refuses && => true &&
	if r.Refuses && c.in == header {
		c.in = input // which is masked only if its name or text looks secret
	}
	return c.looksSecret()
}

// ShowsHeader reports whether a value that the rule compares a header with may be shown.
func (r CustomRule) ShowsHeader(name, value string) bool {
	return !r.hides(carried{in: header, name: name, text: value})
}

// ShowsParameter is [CustomRule.ShowsHeader] for a query parameter.
func (r CustomRule) ShowsParameter(name, value string) bool {
	return !r.hides(carried{in: input, name: name, text: value})
}

func holdsValue(member string) bool {
	return !slices.Contains(nameMembers, member) && !slices.Contains(settingMembers, member)
}

// maskValues returns v with the values masked that hide selects. at is where v stands.
func maskValues(v any, at carried, hide func(carried) bool) any {
	switch v := v.(type) {
	case string:
		at.text = v
		if v != "" && at.in != nowhere && hide(at) {
			return secret.Mask
		}
	case []any:
		for i, item := range v {
			v[i] = maskValues(item, at, hide)
		}
	case object.Doc:
		if at.in == nowhere && strings.HasSuffix(object.At[string](v, "metadata", "description"), CustomRuleNote) {
			hide = customRuleOf(object.At[object.Doc](v, "spec")).hides
		}
		for _, key := range nameMembers {
			if at.in != nowhere {
				at.name = cmp.Or(object.At[string](v, key), at.name)
			}
		}
		for key, member := range v {
			below := at
			if at.in == nowhere {
				below.in = carriers[key]
			}
			headers, isMap := member.(object.Doc)
			if isMap && key == "headers" {
				for name, value := range headers {
					headers[name] = maskValues(value, carried{in: below.in, name: name}, hide)
				}
			} else if below.in == nowhere || holdsValue(key) {
				v[key] = maskValues(member, below, hide)
			}
		}
	}
	return v
}
