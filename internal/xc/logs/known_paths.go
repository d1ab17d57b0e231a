package logs

import (
	"regexp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// privateFiles hold a site's secrets or source, or its host's. No visitor has a use for them.
var privateFiles = []string{
	"/.env", "/.git", "/.svn", "/.aws", "/.ssh", "/.htpasswd", "/.npmrc", "/wp-config.php",
	"/etc/passwd", "/etc/shadow", "/proc/self", "/actuator/env", "/actuator/heapdump",
}

// privatePath matches /.env.bak and /.git/config too, but not /.github.
func privatePath() string {
	return ".*(" + strings.Join(prose.Each(privateFiles, quote), "|") + ")([^a-zA-Z].*)?"
}

var isPrivatePath = regexp.MustCompile("^(?s:" + privatePath() + ")$")

// ForPrivateFiles returns the filter for the requests that ask for a well-known file of
// secrets. Where no firewall looks, that is the plainest trace that an attacker leaves.
func ForPrivateFiles() Filter { return matchingAny(pathField, privatePath()) }

// AsksForPrivateFile reports whether the request passes [ForPrivateFiles].
func (r Request) AsksForPrivateFile() bool { return isPrivatePath.MatchString(r.RawPath()) }

// signInPath matches /login, /wp-login.php, /users/sign_in, /api/v1/sessions and /oauth/token.
const signInPath = ".*([lL]og[-_]?[iIoO]n|[sS]ign[-_]?[iIoO]n|/[aA]uthenticate|/auth|/sessions?|/token)([^a-zA-Z].*)?"

// ForSignIns returns the filters for the requests that post to a path named like a sign-in.
func ForSignIns() []Filter {
	return []Filter{Is("method", "POST"), matchingAny(pathField, signInPath)}
}

var isSignInPath = regexp.MustCompile("^(?s:" + signInPath + ")$")

// IsSignIn reports whether the request passes [ForSignIns].
func (r Request) IsSignIn() bool { return r.Method == "POST" && isSignInPath.MatchString(r.RawPath()) } //nolint:usestdlibvars // only xc itself may import net/http
