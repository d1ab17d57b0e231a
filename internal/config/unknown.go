package config

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var (
	// serviceLink matches what Kubernetes injects for a Service named f5xc-mcp.
	serviceLink = regexp.MustCompile(`^\w+_(SERVICE_(HOST|PORT\w*)|PORT_\d+_\w+)=|^\w+_PORT=(tcp|udp)://`)
	// prefix is the start of a setting's name, in the ways that it is mistyped.
	prefix = regexp.MustCompile(`^F5_?XC_*(WAAP_)?(MCP|MPC)?_*`)
	// generic names are what any other tool for XC would call its own settings.
	generic = []string{"F5XC_CA_BUNDLE", "F5XC_HTTP_PROXY", "F5XC_HTTPS_PROXY", "F5XC_LOG_LEVEL", "F5XC_TIMEOUT"}
)

// checkUnknownVariable refuses a variable that was meant as a setting and is none: ignoring
// it could leave a kill switch or an audit file unset. Other tools' names pass.
func checkUnknownVariable(name, value string) error {
	upper := strings.ToUpper(name)
	if !prefix.MatchString(upper) || slices.Contains(Names(), name) || serviceLink.MatchString(name+"="+value) {
		return nil
	}
	meant := nearest(upper)
	ours := strings.HasPrefix(name, "F5XC_MCP_")
	// If the real setting is there too, this variable is for something else.
	ignored := value != "" && os.Getenv(meant) == ""
	//guard:near-miss (ignored && nearMiss(upper, meant)) => (ignored && false)
	if ours || (ignored && nearMiss(upper, meant)) {
		return fmt.Errorf("%s: no such setting; did you mean %s?", name, meant)
	}
	return nil
}

// nearMiss reports whether name is probably a mistyped setting.
func nearMiss(name, setting string) bool {
	typed := strings.ReplaceAll(bare(name), "_", "")
	known := strings.ReplaceAll(bare(setting), "_", "")
	const (
		maxTypos       = 2
		lettersPerTypo = 7
	)
	typos := min(maxTypos, len(known)/lettersPerTypo)
	isClose := levenshtein.ComputeDistance(typed, known) <= typos
	meansKillSwitch := strings.Contains(typed, "KILLSWITCH")
	return (isClose || meansKillSwitch) && !slices.Contains(generic, name)
}

// nearest returns the setting whose name is most like name.
func nearest(name string) string {
	distance := func(known string) int {
		// Compare what follows the prefixes, which are easily mixed up, and count
		// a name that only lacks some words as close.
		a := bare(name)
		b := bare(known)
		switch {
		case a == b:
			return -1
		case strings.Contains("_"+b+"_", "_"+a+"_"):
			return 0
		default:
			return levenshtein.ComputeDistance(a, b)
		}
	}
	return slices.MinFunc(Names(), func(a, b string) int { return distance(a) - distance(b) })
}

// bare returns a name without its prefix.
func bare(name string) string { return prefix.ReplaceAllString(name, "") }
