// Package parse reads times, durations, addresses and support IDs as people type or paste
// them. What could mean two things is refused, with both meanings.
//
// Text is "defanged" when a report has changed it so that nobody clicks it by accident, as in
// hxxps://example[.]com.
package parse

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

var (
	// afterHost finds the path or query of a URL. That is its one group. The first two
	// alternatives skip the slashes of "https://", and the slash of "192.0.2.0/24," in a list.
	afterHost = regexp.MustCompile(`:\]?//\]?|\[?/\]?\d{1,3}[,;]|((?:\[/\]|[/?#])\S*)`)

	defangedDot    = regexp.MustCompile(`(?i)[\[({](?:\.|dot)[\])}]`)
	defangedScheme = regexp.MustCompile(`(?i)\bhxxp(s?://)`)
	defangedMarks  = strings.NewReplacer("[:]", ":", "[://]", "://", "[/]", "/")
)

// Refang restores defanged addresses, schemes and hosts. It leaves a URL's path and query
// alone, where "[.]" may be just what was asked for.
func Refang(text string) string {
	var b strings.Builder
	done := 0
	for _, m := range afterHost.FindAllStringSubmatchIndex(text, -1) {
		start := m[2] // of the group, or -1 if another alternative matched
		end := m[3]
		if start < 0 {
			continue
		}
		rest := text[start:end]
		if strings.HasPrefix(rest, "[/]") {
			rest = strings.ReplaceAll(rest, "[/]", "/")
		}
		b.WriteString(refangHosts(text[done:start]) + rest)
		done = end
	}
	return b.String() + refangHosts(text[done:])
}

func refangHosts(text string) string {
	text = defangedDot.ReplaceAllString(text, ".")
	text = defangedMarks.Replace(text)
	return defangedScheme.ReplaceAllString(text, "http$1")
}

// Addr reads a client's address as logs and reports write it: bare, with a port, as
// XC's IP-192.0.2.1, as 192.0.2.1/32, or defanged.
func Addr(text string) (netip.Addr, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	text = Refang(strings.TrimPrefix(text, "ip-"))
	withPort, portErr := netip.ParseAddrPort(text)
	prefix, _ := netip.ParsePrefix(text) // an invalid one is no single address
	switch {
	case portErr == nil:
		text = withPort.Addr().String()
	case prefix.IsSingleIP():
		text = prefix.Addr().String()
	}
	addr, err := netip.ParseAddr(strings.Trim(text, "[]"))
	if err != nil {
		return addr, fault.Invalid("%.60q is not one IP address", text).Then("for a prefix, filter query_security_events by src_ip")
	}
	return addr.Unmap().WithZone(""), nil
}

var (
	// uuid allows for the dashes and line breaks that a mail program puts in.
	uuid   = regexp.MustCompile(`\b[0-9a-f]{8}(?:\s*\p{Pd}\s*[0-9a-f]{4}){3}\s*\p{Pd}\s*[0-9a-f]{12}\b`)
	dashes = regexp.MustCompile(`\s*\p{Pd}\s*`)
)

// RequestID returns the support ID in text, which may be a whole block page.
func RequestID(text string) (string, error) {
	text = strings.ToLower(text)
	_, rest, _ := strings.Cut(text, "support id")
	if uuid.MatchString(rest) && !strings.Contains(rest, "support id") {
		text = uuid.FindString(rest)
	}
	var ids []string
	for _, id := range uuid.FindAllString(text, -1) {
		id = dashes.ReplaceAllString(id, "-")
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if len(ids) != 1 {
		return "", fault.Invalid("request_id holds %d support IDs, not one", len(ids)).Then("give one whole ID, such as 7c1f4e52-9b0a-4d37-8e61-2f5a90c3d8b4")
	}
	return ids[0], nil
}
