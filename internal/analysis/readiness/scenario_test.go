package readiness_test

import (
	"cmp"
	_ "embed"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

var (
	//go:embed testdata/scenarios.txt
	scenarioFile string
	//go:embed testdata/unseen.txt
	unseenFile string
	//go:embed testdata/texts.txt
	textFile string
)

// A scenario is one line of scenarios.txt, which explains the notation.
type scenario struct {
	name   string
	actors []actor
}

type actor struct {
	good               bool
	clients, requests  int
	texts, path, input string
	lowest, highest    int
	options            map[string]int
}

func scenarios(file string) (all []scenario) {
	for line := range strings.Lines(file) {
		name, cast, found := strings.Cut(line, ": ")
		if !found || strings.HasPrefix(line, "#") {
			continue
		}
		s := scenario{name: name}
		for text := range strings.SplitSeq(cast, ";") {
			f := strings.Fields(text)
			a := actor{good: f[0] == "good", texts: f[2], path: f[3], input: f[4], options: map[string]int{}}
			clients, requests, _ := strings.Cut(f[1], "x")
			lowest, highest, _ := strings.Cut(f[5][1:], "-")
			a.clients, a.requests, a.lowest, a.highest = number(clients), number(requests), number(lowest), number(cmp.Or(highest, lowest))
			for _, option := range f[6:] {
				key, value, _ := strings.Cut(option, "=")
				a.options[key] = number(cmp.Or(value, "1"))
			}
			s.actors = append(s.actors, a)
		}
		all = append(all, s)
	}
	return all
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

func (s scenario) hash() uint32 { return crc32.ChecksumIEEE([]byte(s.name)) }

// inThird picks a third by a fixed rule, to be scored on its own.
func (s scenario) inThird() bool { return s.hash()%3 == 0 }

type textList struct {
	attackType string
	texts      []string
}

var textLists = func() map[string]textList {
	lists := map[string]textList{}
	for _, block := range strings.Split(textFile, "\n\n[")[1:] {
		lines := strings.Split(strings.TrimSpace(block), "\n")
		name, attackType, _ := strings.Cut(strings.TrimSuffix(lines[0], "]"), " ")
		lists[name] = textList{"ATTACK_TYPE_" + attackType, lines[1:]}
	}
	return lists
}()

// A stage turns a scenario into visits.
type stage struct {
	*rand.Rand
	now    time.Time
	visits []sim.Visit
	// good says of each request that trips the firewall whether it is legitimate.
	good    map[string]bool
	subject sim.Visit
}

func (s scenario) play(now time.Time) *stage {
	st := &stage{Rand: rand.New(rand.NewPCG(uint64(s.hash()), 0)), now: now, good: map[string]bool{}}
	every := cmp.Or(s.actors[0].options["sample"], 1)
	for i := range 24 { // other people, all week
		st.visits = append(st.visits, sim.Visit{Time: now.Add(-time.Duration(1+6*i) * time.Hour), ClientIP: fmt.Sprint("192.0.2.", i), SampleRate: 1 / float64(every)})
	}
	for i, a := range s.actors {
		for c := range a.clients {
			client := a.client(i, c)
			for range a.options["served"] {
				if v := client; st.IntN(every) == 0 {
					v.Time, v.SampleRate, v.Path = st.sometime(a), 1/float64(every), "/account"
					st.visits = append(st.visits, v)
				}
			}
			for range a.requests {
				v := st.trip(a, client)
				st.visits, st.good[v.ID] = append(st.visits, v), a.good
				if i == 0 && v.Time.After(st.subject.Time) {
					st.subject = v
				}
			}
		}
	}
	return st
}

func (a actor) client(index, n int) sim.Visit {
	if a.options["shared"] > 0 {
		index, n = 0, 0
	}
	network := n % cmp.Or(a.options["nets"], 200)
	v := sim.Visit{ClientIP: fmt.Sprintf("198.%d.%d.%d", 18+index%2, 100*(index/2)+network, 1+n), ASN: 64512 + 200*index + network}
	if a.options["v6"] > 0 {
		v.ClientIP = fmt.Sprintf("2001:db8:%x::%x", 1+network, 1+n)
	}
	if a.options["tool"] > 0 {
		v.UserAgent = "Go-http-client/1.1"
	}
	if a.options["bot"] > 0 {
		v.Bot = sim.Bot{Class: "malicious", Name: "Masscan", Type: "Vulnerability Scanner"}
	}
	return v
}

func (st *stage) sometime(a actor) time.Time {
	return st.now.Add(-time.Minute - time.Duration(st.Int64N(int64(cmp.Or(a.options["over"], 120))*int64(time.Hour))))
}

func (st *stage) pick(list ...string) string { return list[st.IntN(len(list))] }

func (st *stage) word() string {
	return st.pick("amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "hazel", "iris", "juniper", "kestrel", "linden", "maple", "nova", "olive", "pine")
}

func (st *stage) trip(a actor, v sim.Visit) sim.Visit {
	name, sigs := a.texts, cmp.Or(a.options["sigs"], 1)
	if name == "mix" {
		name, sigs = st.pick("sqli", "xss", "lfi", "rce", "jndi", "ssti", "quiet-sqli", "files"), 3
	}
	list := textLists[name]
	v.ID, v.Time, v.Rating = fmt.Sprintf("00000000-0000-4000-8000-%012d", len(st.visits)), st.sometime(a), a.lowest+st.IntN(1+a.highest-a.lowest)
	v.Path = strings.NewReplacer("#", strconv.Itoa(1000+st.IntN(90000)), "~", st.word()+"-"+st.word(), "*", st.pick("/", "/search", "/login", "/item", "/view"),
		"%", fmt.Sprintf("%08x-1c2d-4e5f-8a9b-%012x", st.Uint32(), st.Uint64()>>16)).Replace(a.path)
	if a.options["404"] > 0 {
		v.Status = 404
	}
	if a.options["campaign"] > 0 {
		v.Campaigns = []string{"Remote code execution"}
	}
	if len(list.texts) == 0 {
		v.Violations = []sim.Violation{{Name: "VIOL_JSON_MALFORMED"}}
		return v
	}
	which := st.IntN(len(list.texts))
	text := strings.NewReplacer("@", st.word(), "#", strconv.Itoa(1+st.IntN(200))).Replace(list.texts[which])
	if a.options["same"] > 0 {
		which, text = 0, strings.NewReplacer("@", "amber", "#", "7").Replace(list.texts[0])
	}
	context := "parameter (" + strings.Replace(a.input, "*", st.pick("q", "id", "page", "file", "user"), 1) + ")"
	switch kind, member, _ := strings.Cut(a.input, ":"); {
	case a.input == "url", name == "files":
		context, v.Path = "url", text
	case a.input == "body":
		context = "request"
	case member != "":
		context = map[string]string{"h": "header", "c": "cookie"}[kind] + " (" + member + ")"
	}
	// A signature does not know who is behind a text, so lists of one attack type share theirs.
	id := 200000000 + 100*int(crc32.ChecksumIEEE([]byte(list.attackType))%1000) + which%sigs
	v.Signatures = []sim.Signature{{ID: strconv.Itoa(id), Context: context, AttackType: list.attackType, Match: text}}
	return v
}

func (s scenario) hasCustomers() bool {
	return slices.ContainsFunc(s.actors, func(a actor) bool { return a.good })
}
