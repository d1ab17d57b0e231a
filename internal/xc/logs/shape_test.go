package logs

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

func TestEveryValueWithAMaskIsAmongThoseThatMayHaveOne(t *testing.T) {
	pieces := append(sanitize.TokenAnnouncers(), strings.Split("/|/|/|/| | |=|:|@|?|%41|%3d|.|-|_|(|\"|^|<|>|4111|482913|5f4d|kQ9zX|a.bc|Reset|http://u|"+
		"Bearer |Cookie-a-1|eyJhbGciOiJ.a|LS1CRUdJT|-----BEGIN", "|")...)
	r := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"path", "user_agent"} {
		f, _ := Events.field(name, "filtered", filterable)
		may, masked := regexp.MustCompile("^(?s:"+f.mayBeMasked()+")$"), 0
		for range 5000 {
			value := strings.Join(prose.Each(make([]int, 1+r.IntN(5)), func(int) string {
				return pieces[len(pieces)-1-r.IntN(1+r.IntN(len(pieces)))] // the last ones most often
			}), "")
			shown := f.shown(value)
			if shown == value {
				continue
			}
			masked++
			whole, head := thinned(value, shown)
			for _, expression := range []*regexp.Regexp{may, regexp.MustCompile("^(?s:" + whole + ")$"), regexp.MustCompile("^(?s:" + head + ")$")} {
				if !expression.MatchString(value) {
					t.Fatalf("the %s %q is shown as %q, and does not match %s", name, value, shown, expression)
				}
			}
		}
		if masked < 300 || len(f.mayBeMasked()) > 1000 {
			t.Errorf("%d values of %s were masked; its expression has %d bytes", masked, name, len(f.mayBeMasked()))
		}
	}
}
