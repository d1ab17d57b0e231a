package logs

import (
	"math/rand/v2"
	"net/netip"
	"regexp"
	"testing"
)

func TestAClientsExpressionMatchesJustItsAddresses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func() netip.Addr {
		bytes := [16]byte{0x20, 0x01, 0x0d, 0xb8}
		for i := 5; i < len(bytes); i += 2 {
			bytes[i] = byte(random.IntN(2) * random.IntN(3)) // mostly zeros, which are left out in writing
		}
		return netip.AddrFrom16(bytes)
	}
	for range 2000 {
		prefix := netip.PrefixFrom(address(), 64).Masked()
		other := address()
		matches := regexp.MustCompile("^(" + clientExpression(prefix.String()) + ")$").MatchString(other.String())
		if matches != prefix.Contains(other) {
			t.Fatalf("%s in %s: %v, by %s", other, prefix, matches, clientExpression(prefix.String()))
		}
	}
}

func TestForwardedForNamesSomeoneOtherThanTheSender(t *testing.T) {
	for header, want := range map[string]string{
		"":                       "invalid IP",
		"192.0.2.1":              "invalid IP",
		"unknown":                "invalid IP",
		"198.51.100.7":           "198.51.100.7",
		"198.51.100.7,192.0.2.1": "198.51.100.7",
	} {
		request := record{"src_ip": "192.0.2.1", "x_forwarded_for": header}.request()
		if got := request.ForwardedFor().String(); got != want {
			t.Errorf("%q gives %s, want %s", header, got, want)
		}
	}
}
