package report

import (
	"bufio"
	"iter"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// jsonVersion is the format version of the JSON report. People keep a report as their baseline, so every
// later release must read it.
const jsonVersion = 1

func (r *Report) json(w *bufio.Writer) error {
	document := struct {
		Version    int             `json:"version"`
		Tenant     string          `json:"tenant"`
		Time       time.Time       `json:"time"`
		Namespaces []string        `json:"namespaces"`
		Selector   string          `json:"selector,omitempty"`
		Complete   bool            `json:"complete"`
		Incomplete []service.Gap   `json:"incomplete"`
		Summary    *tally          `json:"summary"`
		Findings   stream[finding] `json:"findings"`
	}{
		Version:    jsonVersion,
		Tenant:     r.Tenant,
		Time:       r.Time,
		Namespaces: r.Namespaces,
		Selector:   r.Selector,
		Complete:   r.complete(),
		Incomplete: r.Incomplete,
		Summary:    r.total,
		Findings:   stream[finding](r.findings()),
	}
	return writeJSON(w, document, jsontext.WithIndent("  "))
}

func writeJSON(w *bufio.Writer, v any, options ...jsonv2.Options) error {
	if err := jsonv2.MarshalWrite(w, v, append(options, jsonv2.Deterministic(true))...); err != nil {
		return err
	}
	return w.WriteByte('\n')
}

// A stream is a JSON list whose items are made as they are written.
type stream[T any] iter.Seq[T]

func (s stream[T]) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for item := range s {
		if err := jsonv2.MarshalEncode(enc, item); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndArray)
}
