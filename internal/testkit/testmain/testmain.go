// Package testmain runs the tests of a package that starts many servers, sooner than Go's defaults would.
package testmain

import (
	"flag"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"
)

// Run is the body of such a package's TestMain. A -parallel flag on the command line still holds.
func Run(m *testing.M) {
	// Each test builds a tenant and a server and drops them, so a third of the time went to collecting garbage.
	const gcPercent = 400
	debug.SetGCPercent(gcPercent)

	// Many of the tests wait for a timeout or a poll, and need no core meanwhile.
	const minParallel = 6
	if err := flag.Set("test.parallel", strconv.Itoa(max(minParallel, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	m.Run()
}
