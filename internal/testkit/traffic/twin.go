package traffic

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
)

const (
	hourSeconds = 3600
	daySeconds  = 24 * hourSeconds
	twinSeconds = 6 * daySeconds
)

// Twin returns a made-up log of six days with about so many requests. It stands in
// for the real logs where they are absent. Most of it is people who read a few pages;
// it also has a crawler, a feed reader, and scanners.
func Twin(requests int) Log {
	w := &twinWriter{random: seeded("twin")}
	for i := range requests / 20 {
		w.add(Request{Address: fmt.Sprintf("198.19.250.%d", 1+i%3), UserAgent: googlebot, Path: w.page(), Seconds: w.anyTime()})
	}
	for second := 0; second < twinSeconds; second += hourSeconds {
		w.add(Request{Address: "198.19.251.1", UserAgent: "Go-http-client/2.0", Path: "/feed.xml", Seconds: second})
	}
	for i := range requests / 400 {
		w.scan(fmt.Sprintf("2001:db8:f%03x::1", i))
	}
	for i := 0; len(w.requests) < requests; i++ {
		w.read(fmt.Sprintf("198.%d.%d.%d", 18+i/250%2, i%250, 1+i/500), browsers[i%len(browsers)])
	}
	slices.SortStableFunc(w.requests, func(a, b Request) int { return a.Seconds - b.Seconds })
	return Log{Name: "twin", Requests: w.requests, TrueAgents: true}
}

type twinWriter struct {
	random   *rand.Rand
	requests []Request
}

func (w *twinWriter) add(r Request) {
	r.Method = http.MethodGet
	if r.Status == 0 {
		r.Status = http.StatusOK
	}
	w.requests = append(w.requests, r)
}

func (w *twinWriter) anyTime() int { return w.random.IntN(twinSeconds) }

// page favours the first of 60 articles.
func (w *twinWriter) page() string {
	return fmt.Sprintf("/articles/part-%d", w.random.IntN(1+w.random.IntN(60)))
}

// read adds one person, who comes once or, one time in four, on several days.
func (w *twinWriter) read(address, agent string) {
	sessions := pick(w.random, 1, 1, 1, 4)
	for range sessions {
		second := w.anyTime()
		paths := []string{pick(w.random, "/", w.page()), "/static/site.css", "/static/logo.png"}
		for range w.random.IntN(4) {
			paths = append(paths, w.page())
		}
		for _, path := range paths {
			w.add(Request{Address: address, UserAgent: agent, Path: path, Seconds: second})
			second += w.random.IntN(30)
		}
	}
}

// scan adds one scanner, which is redirected from the front page and finds nothing.
func (w *twinWriter) scan(address string) {
	second := w.anyTime()
	w.add(Request{Address: address, UserAgent: browsers[0], Path: "/", Status: http.StatusMovedPermanently, Seconds: second})
	probes := []string{"/.env", "/.git/config", "/phpinfo.php", "/phpmyadmin/index.php", "/wp-config.php.bak"}
	for i, path := range probes[:1+w.random.IntN(len(probes))] {
		w.add(Request{Address: address, UserAgent: browsers[0], Path: path, Status: http.StatusNotFound, Seconds: second + 1 + i})
	}
}
