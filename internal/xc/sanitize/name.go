package sanitize

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

var (
	// credentialParts mark a name as a credential's, wherever they stand in it.
	credentialParts = []string{
		"passw", "passphrase", "secret", "token", "apikey", "accesskey", "privatekey", "sess",
		"cookie", "authorization", "credential", "csrf", "xsrf", "jwt", "saml", "oauth", "hmac", "passcode", "authcode", "pwd", "pswd",
	}
	// credentialWords do so only as whole words: "author" and "keyword" are fine.
	credentialWords = []string{"auth", "key", "otp", "totp", "mfa", "pass", "pw", "psw", "pin", "cvv", "cvc", "sid", "sig", "signature", "code", "ticket"}
	// credentialEnding is such a word run together with the one before, as in "newpass".
	credentialEnding = regexp.MustCompile(`(?:pass|pw|sid|otp)(?:[^a-z]|$)`)
	// harmless matches the parts of names, such as status_code, that the above would wrongly mark.
	harmless = regexp.MustCompile(`(?i)(?:rsp|resp|response|status|error|country|zip|postal|cost)[_-]?code|signature_(?:id|name|state|context|accuracy)|assess|bypass`)
	// word splits snake_case, dashed-names and camelCase.
	word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
)

// Credential reports whether a header, cookie or parameter of this name is
// likely to hold a credential.
func Credential(name string) bool {
	if !hintsAtCredential(strings.ToLower(name)) {
		return false
	}
	name = harmless.ReplaceAllString(name, " ")
	lower := strings.ToLower(name)
	hasPart := func(part string) bool { return strings.Contains(lower, part) }
	isCredentialWord := func(w string) bool { return slices.Contains(credentialWords, strings.ToLower(w)) }
	return credentialEnding.MatchString(lower) ||
		slices.ContainsFunc(credentialParts, hasPart) ||
		slices.ContainsFunc(word.FindAllString(name, -1), isCredentialWord)
}

// hintsAtCredential is a quick first test. It is true of every lower-case text that contains
// the name of a credential, and of some others.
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
	_, err := netip.ParseAddr(strings.TrimPrefix(user, "IP-"))
	if err == nil || user == "" {
		return user
	}
	return secret.Mask
}
