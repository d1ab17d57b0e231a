package config_test

import (
	"fmt"
	"strings"
	"testing"
)

//proves:proxy-login secrets: A proxy's password is sent to it and never printed
func TestAProxysPasswordIsKeptApartHoweverItIsWritten(t *testing.T) {
	for typed, want := range map[string]string{
		"ann:hunter2": "ann:hunter2", "ann:hunter2%40%2F": "ann:hunter2@/", "ann:123#hunter2@/?": "ann:123#hunter2@/?", `CORP\ann:hunter2%`: `CORP\ann:hunter2%`,
	} {
		c, err := parse(t, "F5XC_MCP_HTTPS_PROXY= http://"+typed+"@127.0.0.1:3128 ")
		if err != nil || c.ProxyLogin.Reveal() != want || c.Proxy.String() != "http://127.0.0.1:3128" || strings.Contains(fmt.Sprintf("%+v", c), "hunter2") {
			t.Errorf("%s gave %v and %v", typed, c.Proxy, err)
		}
	}
}
