// Package traffic fills a simulated tenant with traffic whose truth is known, so
// that the product's judgement can be scored.
//
// A [Log] is an access log with no security events: that of a real site, or a
// made-up twin. A [Site] replays one through a load balancer. A [Kind] is one sort
// of false positive, attack or noise, which is planted among the log's requests.
// Each planted request that the WAF would stop has a [Label]. The labels are
// model-labelled: a language model wrote the kinds, and no site's owner checked them.
//
// The package knows nothing of how the product judges.
package traffic

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// RealLogs names the logs of real sites that [Read] takes.
var RealLogs = []string{"blog", "data-api"}

// A Log is the requests of one site, oldest first.
type Log struct {
	Name     string
	Requests []Request
	// TrueAgents is whether each user agent is the one that the client sent. Only then
	// are crawlers and HTTP libraries classed as bots.
	TrueAgents bool
}

// A Request is one line of a log.
type Request struct {
	// Seconds counts from the start of the log.
	Seconds   int    `json:"seconds"`
	Address   string `json:"address"`
	Method    string `json:"method"`
	Path      string `json:"path"`
	Status    int    `json:"status"`
	UserAgent string `json:"user_agent"`
}

// Length is the time from the log's start to its last request.
func (l Log) Length() time.Duration {
	return time.Duration(l.Requests[len(l.Requests)-1].Seconds) * time.Second
}

// Read returns one of [RealLogs] from the shared folder beside the repository.
func Read(sharedDir, name string) (Log, error) {
	file, err := os.Open(filepath.Join(sharedDir, "traffic", name+".jsonl.gz")) //nolint:gosec // a test names the file
	if err != nil {
		return Log{}, err
	}
	defer func() { _ = file.Close() }()
	text, err := gzip.NewReader(file)
	if err != nil {
		return Log{}, fmt.Errorf("reading the log %s: %w", name, err)
	}
	// The publisher of data-api gave each client a random user agent.
	log := Log{Name: name, TrueAgents: name != "data-api"}
	for lines := json.NewDecoder(text); lines.More(); {
		var request Request
		if err := lines.Decode(&request); err != nil {
			return Log{}, fmt.Errorf("reading the log %s: %w", name, err)
		}
		log.Requests = append(log.Requests, request)
	}
	return log, nil
}
