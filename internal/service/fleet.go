package service

import (
	"bytes"
	"compress/flate"
	"context"
	"iter"
	"math"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A Fleet is the posture of the load balancers in the allowed namespaces, or of a selection of them.
type Fleet struct {
	Time       time.Time `json:"time"`
	Namespaces []string  `json:"namespaces"`
	// Selector names the load balancers that were assessed. It is empty for all.
	Selector   string `json:"selector"`
	Incomplete []Gap  `json:"incomplete"`
	// Sites are by namespace and name, and may be ranged over again. Only one at a
	// time is decompressed.
	Sites iter.Seq[SitePosture] `json:"-"`
}

// A Gap is something that could not be read.
type Gap = fault.Gap

// A SitePosture has every finding of one load balancer.
type SitePosture struct {
	posture.Report
	Team string `json:"team,omitempty"`
}

// Fleet assesses the load balancers that a selector names, or all, as one call named audit.
// A site's team is the value of its label teamLabel.
func (s *Service) Fleet(ctx context.Context, caller Caller, teamLabel string, selector tool.List) (fleet Fleet, err error) {
	var packed [][]byte
	err = s.callCommand(ctx, caller, "audit", &fleet, func(ctx context.Context, call *tool.Call) (_ any, err error) {
		selected, err := call.Select(ctx, "", selector.Items())
		if err != nil {
			return nil, err
		}
		var p packer
		packed, err = tenant.MapFleetWith(ctx, call.View, selected, tenant.EveryKind, func(site *waap.Site) ([]byte, bool) {
			masked := sanitize.Labels(map[string]string{teamLabel: site.Labels[teamLabel]})
			team := masked[teamLabel]
			whole := SitePosture{Report: posture.Assess(site, call.Now, math.MaxInt), Team: team}
			//guard:mask-fleet sanitize.JSON(whole, sanitize.MaxText) => object.Encode(whole)
			return p.pack(sanitize.JSON(whole, sanitize.MaxText)), true
		})
		return map[string]any{"time": call.Now.Truncate(time.Second), "namespaces": selected.Namespaces, "selector": selector}, err
	})
	if err != nil {
		return Fleet{}, err
	}
	fleet.Sites = unpack(packed)
	return fleet, nil
}

// A packer compresses findings, which repeat themselves. Nothing may be shown until the call
// is audited, so all sites are held until then, at about a kilobyte each.
type packer struct {
	mu     sync.Mutex
	writer *flate.Writer
}

func (p *packer) pack(text []byte) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.writer == nil {
		p.writer, _ = flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	}
	var out bytes.Buffer
	p.writer.Reset(&out)
	_, _ = p.writer.Write(text) // a Buffer never fails
	_ = p.writer.Close()
	return bytes.Clone(out.Bytes())
}

func unpack(packed [][]byte) iter.Seq[SitePosture] {
	return func(yield func(SitePosture) bool) {
		for _, data := range packed {
			var site SitePosture
			decoder := object.NewDecoder(flate.NewReader(bytes.NewReader(data)))
			if err := object.DecodeNext(decoder, &site); err != nil {
				panic(err) // pack wrote it
			}
			if !yield(site) {
				return
			}
		}
	}
}
