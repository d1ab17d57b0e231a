package investigate

import (
	"slices"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func TestAProfileHasTheClientsHighestThreatLevel(t *testing.T) {
	events := []logs.Event{{ThreatLevel: "Low"}, {ThreatLevel: "High"}, {ThreatLevel: "Medium"}}
	if got := profilesOf(events, nil); len(got) != 1 || got[0].ThreatLevel != "High" || got[0].GotThrough != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestSampledRecordsAreRoundedOnlyOnce(t *testing.T) {
	if got := profilesOf(nil, slices.Repeat([]logs.Access{{SampleRate: 0.4}}, 10)); got[0].GotThrough != 25 {
		t.Errorf("got %+v", got)
	}
}
