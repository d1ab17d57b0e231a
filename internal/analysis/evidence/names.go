package evidence

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// ClientOf returns the client that an address belongs to: an IPv4 address itself, and for
// IPv6 its /64, since one machine can use every address in that.
func ClientOf(address string) string {
	addr, err := netip.ParseAddr(address)
	if err != nil || addr.Unmap().Is4() {
		return address
	}
	return netip.PrefixFrom(addr, 64).Masked().String()
}

var (
	// namePiece is a piece of a name, with the separators before it.
	namePiece = regexp.MustCompile(`[._\-\[\]:$]*[^._\-\[\]:$]+`)
	// word is a piece that a programmer wrote, such as "session", "AspNetCore", "SID" or "auth0".
	word = regexp.MustCompile(`^([a-z]+([A-Z][a-z]+)*|[A-Z][a-z]{2,}([A-Z][a-z]+)*|[A-Z]{2,})(ID|[0-9]{1,2})?$`)
	// wordAndHash is a word with a hash straight after it, or with classic ASP's eight capitals.
	wordAndHash = regexp.MustCompile(`^(?:([A-Z]{3,}|[A-Za-z]{2,}[g-z])[0-9a-f]{8,}|([A-Z]{12,})[A-Z]{8})$`)
	// number is a decimal one, or a hexadecimal one that is too long to be a word.
	number = regexp.MustCompile(`^([0-9]+|[0-9a-f]{7,}|[0-9A-F]{7,})$`)
)

// StableName returns the name of a parameter, header or cookie with a * in place of a part
// that changes from one request to the next: "nonce.a81f3c9e" is "nonce.*", and "items[3][note]"
// is "items[*". The * is at one end, since XC's exclusions allow it nowhere else.
func StableName(name string) string {
	const shortestStem = 3
	pieces := namePiece.FindAllString(name, -1)
	stem := ""
	for i, piece := range pieces {
		text := strings.TrimLeft(piece, "._-[]:$")
		separators := piece[:len(piece)-len(text)]
		rest := strings.TrimPrefix(name, stem+separators)
		if m := wordAndHash.FindStringSubmatch(text); m != nil {
			return stem + separators + m[1] + m[2] + "*"
		}
		changes := number.MatchString(text) || isRandom(text) || (!word.MatchString(text) && isRandom(rest))
		switch {
		case !changes:
			stem += piece
		case len(stem) >= shortestStem:
			return stem + separators + "*"
		case i < len(pieces)-1 && len(pieces[len(pieces)-1]) > shortestStem && !isRandom(pieces[len(pieces)-1]):
			return "*" + pieces[len(pieces)-1]
		default:
			return name
		}
	}
	return name
}

// isRandom reports whether a piece of a name looks generated, like a token or a hash.
func isRandom(text string) bool {
	const longestWord = 16
	if word.MatchString(text) && len(text) < longestWord {
		return false
	}
	isLongJumble := len(text) >= longestWord && !word.MatchString(text) && !strings.ContainsAny(text, "._-[]:$")
	return isLongJumble || sanitize.Segments(text)[0].Kind != sanitize.Literal
}

// stableInput is [StableName] for the name in a context such as "cookie (nonce.a81f3c9e)".
// It masks a name that may be a secret, which must not reach a query.
func stableInput(context string) string {
	kind, name, named := strings.Cut(context, "(")
	if !named {
		return context
	}
	name = StableName(strings.TrimSuffix(name, ")"))
	stem := strings.Trim(name, "*")
	if stem == "" || sanitize.Name(stem) != stem {
		name = secret.Mask
	}
	return kind + "(" + name + ")"
}
