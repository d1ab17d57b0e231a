package traffic

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

const googlebot = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"

var browsers = []string{
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.5 Mobile/15E148 Safari/604.1",
	"Mozilla/5.0 (X11; Linux x86_64; rv:141.0) Gecko/20100101 Firefox/141.0",
	"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/139.0.0.0 Mobile Safari/537.36",
}

var (
	crawlerName = regexp.MustCompile(`Googlebot|bingbot|msnbot|Baiduspider|Yandex\w+|Slurp|archive\.org_bot|Feedfetcher|Twitterbot|facebookexternalhit`)
	libraryName = regexp.MustCompile(`^(curl|Wget|python-requests|Python-urllib|Go-http-client|Java|libwww-perl)\b`)
	scannerName = regexp.MustCompile(`Nikto|sqlmap|zgrab`)
	browserName = regexp.MustCompile(`Chrome|Firefox|Safari|MSIE`)
)

// botOf classes a user agent as the WAF's bot signatures would.
func botOf(agent string) sim.Bot {
	if name := scannerName.FindString(agent); name != "" {
		return sim.Bot{Class: "malicious", Name: name, Type: "Vulnerability Scanner"}
	}
	if name := libraryName.FindString(agent); name != "" {
		return sim.Bot{Class: "suspicious", Name: name, Type: "HTTP Library"}
	}
	if name := crawlerName.FindString(agent); name != "" {
		return sim.Bot{Class: "good", Name: name, Type: "Search Engine"}
	}
	return sim.Bot{}
}

// A client is an address and a program, with what XC would know of them.
type client struct {
	// template has the fields of a visit that depend only on the client.
	template sim.Visit
	// times are those of its requests in the log. A stranger has none.
	times []time.Time
}

// newClient makes up what the logs lack. All of a network has one AS and one country,
// and all who use one program have one TLS fingerprint.
func newClient(address, agent string) *client {
	countries := []string{"US", "US", "US", "DE", "DE", "GB", "FR", "IN", "SE", "BR", "NL", "JP"}
	const (
		firstAS = 64512
		systems = 400
	)
	system := hash(networkOf(address).String()) % systems
	program := browserName.FindString(agent)
	if program == "" {
		program, _, _ = strings.Cut(agent, "/")
	}
	return &client{template: sim.Visit{
		ClientIP:  address,
		UserAgent: agent,
		ASN:       firstAS + system,
		Country:   countries[system%len(countries)],
		JA3:       fmt.Sprintf("%032x", hash(program)),
		JA4:       fmt.Sprintf("t13d1516h2_%012x_%012x", hash(program), hash(program+" extensions")),
		Bot:       botOf(agent),
	}}
}

// networkOf returns the /24 or the /48 of an address.
func networkOf(address string) netip.Prefix {
	addr := netip.MustParseAddr(address)
	if addr.Is4() {
		return netip.PrefixFrom(addr, 24).Masked()
	}
	return netip.PrefixFrom(addr, 48).Masked()
}

func hash(text string) int { return int(crc32.ChecksumIEEE([]byte(text))) }

// seeded returns random numbers that are the same in every run.
func seeded(seed string) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(hash(seed)), 0)) //nolint:gosec // test data must be repeatable
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
