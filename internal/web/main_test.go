package web_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/testmain"
)

func TestMain(m *testing.M) { testmain.Run(m) }
