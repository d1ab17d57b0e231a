package sanitize

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

var (
	// credentialParts give a name away wherever they stand in it.
	credentialParts = []string{
		"passw", "passphrase", "secret", "token", "apikey", "accesskey", "privatekey", "sess",
		"cookie", "authorization", "credential", "csrf", "xsrf", "jwt", "saml", "oauth", "hmac", "passcode", "authcode", "pwd", "pswd",
	}
	// credentialWords do so only as whole words: "author" and "keyword" are fine.
	credentialWords = []string{"auth", "key", "otp", "totp", "mfa", "pass", "pw", "psw", "pin", "cvv", "cvc", "sid", "sig", "signature", "code", "ticket"}
	// credentialEnding is such a word run together with the one before, as in "newpass".
	credentialEnding = regexp.MustCompile(`(?:pass|pw|sid|otp)(?:[^a-z]|$)`)
	// harmless are the parts of names that those would catch wrongly.
	harmless = regexp.MustCompile(`(?i)(?:rsp|resp|response|status|error|country|zip|postal|cost)[_-]?code|signature_(?:id|name|state|context|accuracy)|assess|bypass`)
	// word splits snake_case, dashed-names and camelCase.
	word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
)

// Credential reports whether a header, cookie or parameter of this name is
// likely to hold one.
func Credential(name string) bool {
	if !hintsAtCredential(strings.ToLower(name)) {
		return false
	}
	name = harmless.ReplaceAllString(name, " ")
	lower := strings.ToLower(name)
	return credentialEnding.MatchString(lower) || slices.ContainsFunc(credentialParts, func(part string) bool { return strings.Contains(lower, part) }) ||
		slices.ContainsFunc(word.FindAllString(name, -1), func(w string) bool { return slices.Contains(credentialWords, strings.ToLower(w)) })
}

// hintsAtCredential is a quick test of lower-case text, which holds wherever that has such a name.
func hintsAtCredential(lower string) bool {
	has := func(hint string) bool { return strings.Contains(lower, hint) }
	return slices.ContainsFunc(credentialParts, has) || slices.ContainsFunc(credentialWords, has)
}

// User masks the value inside XC's name for a client, which reads
// "IP-192.0.2.1" or "Cookie-<name>-<value>". A name may hold dashes itself, so
// only its first part is known not to be the value.
func User(user string) string {
	parts := strings.SplitN(user, "-", 3)
	if len(parts) == 3 && slices.Contains([]string{"IP", "Cookie", "Header"}, parts[0]) {
		return parts[0] + "-" + parts[1] + "-" + secret.Mask
	}
	if _, err := netip.ParseAddr(strings.TrimPrefix(user, "IP-")); err == nil || user == "" {
		return user
	}
	return secret.Mask
}
