package logs

import (
	"testing"
)

func TestForwardedForNamesSomeoneOtherThanTheSender(t *testing.T) {
	for header, want := range map[string]string{
		"":                       "invalid IP",
		"192.0.2.1":              "invalid IP",
		"192.0.2.1, 203.0.113.5": "invalid IP", // XC was told to take the sender from the header
		"unknown":                "invalid IP",
		"198.51.100.7":           "198.51.100.7",
		"198.51.100.7,192.0.2.1": "198.51.100.7",
		"10.0.0.1, 198.51.100.7": "198.51.100.7",
	} {
		request := record{"src_ip": "192.0.2.1", "x_forwarded_for": header}.request()
		if got := request.ForwardedFor().String(); got != want {
			t.Errorf("%q gives %s, want %s", header, got, want)
		}
	}
}
