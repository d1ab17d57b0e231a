package doctor

import (
	"context"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A queryForm is one way in which the server writes a query. Each is tried on a load
// balancer's name that has a dash in it.
type queryForm struct {
	name string
	// write returns a trial that must find just the records with the name, and one that must find none.
	write func(t logs.Trial, name string) (all, none logs.Trial)
}

// siteKey is the log key that holds a load balancer's name. Every form is tried on it.
const siteKey = "vh_name"

// dashAs returns a form that puts a regular expression in place of the name's first dash.
// The expression matches must match a dash, and misses must not.
func dashAs(formName, matches, misses string) queryForm {
	return queryForm{name: formName, write: func(t logs.Trial, name string) (all, none logs.Trial) {
		before, after, _ := strings.Cut(logs.Quote(name), "-")
		return t.Where(siteKey, "=~", before+"(?:"+matches+")"+after), t.Where(siteKey, "=~", before+"(?:"+misses+")"+after)
	}}
}

// valueWith returns the form in which an exact value, which no record has, holds some text.
func valueWith(formName, text string) queryForm {
	return queryForm{name: formName, write: func(t logs.Trial, name string) (all, none logs.Trial) {
		return t.Where(siteKey, "!=", "a"+text+"b").Where(siteKey, "=", name), t.Where(siteKey, "=", name+text)
	}}
}

var queryForms = []queryForm{
	dashAs("alternatives", "none|-", "none|other"),
	dashAs("classes", "[-0-9_]", "[.]"),
	dashAs("negated classes", "[^/]", "[^-]"),
	dashAs("repeats", "x*-+y?", "x+"),
	dashAs("counted repeats", "-{1,2}", "-{2}"),
	dashAs("an empty group", "-(?:xy|)", "xy|"),
	dashAs("operators in brackets", `-|x[@&~<>#]\[\]\(\)\{\}\$`, "@"),
	dashAs("900 characters", "-|"+strings.Repeat("x", 900), strings.Repeat("x", 900)),
	valueWith("a comma", ", "),
	valueWith("braces", "}{"),
	valueWith("an operator", "!=~"),
	valueWith("other letters", "é"),
	{"a key twice", func(t logs.Trial, name string) (all, none logs.Trial) {
		return t.Where(siteKey, "=", name).Where(siteKey, "!~", "none.*"), t.Where(siteKey, "!=", name).Where(siteKey, "=~", ".+").Where(siteKey, "=", name)
	}},
}

func querySyntax(ctx context.Context, p *prober) []Result {
	return p.inEachLog(requestLogs, func(s sample) []Result {
		name, records := s.commonest(siteKey)
		if records == 0 || !strings.Contains(name, "-") {
			return []Result{noData(noValue)}
		}
		control := requestRun{sample: s}
		plain := control.count(ctx, s.Where(siteKey, "=", name))
		if plain == 0 {
			return []Result{control.conclude(noData("a plain filter finds nothing either"))}
		}
		var results []Result
		for _, form := range queryForms {
			q := requestRun{sample: s}
			all, none := form.write(s.Trial, name)
			found := q.count(ctx, all)
			extra := q.count(ctx, none)
			result := confirmedIf(found >= plain && extra == 0, "a plain filter found %d records; this form found %d where it should, and %d where it should not", plain, found, extra)
			results = append(results, q.conclude(result).forCase(form.name))
		}
		return results
	})
}
