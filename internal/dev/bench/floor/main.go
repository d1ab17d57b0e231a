// Command floor is what the benchmarks compare the server with: a bare go-sdk
// server whose tools make one XC request and return the reply, with no guard.
// It imports nothing of the server's, so that it pays for none of it at start-up.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	tenant = flag.String("tenant", "", "the simulated tenant's `URL`")
	ca     = flag.String("ca", "", "`file` with its certificate")
	token  = flag.String("token", "", "its API `token`")
	tools  = flag.Int("tools", 1, "how many tools to list")
	listen = flag.String("listen", "", "`address` to serve HTTP on, instead of stdio")
)

// arguments has as many members as the server's average tool.
type arguments struct {
	Path      string `json:"path" jsonschema:"What to get from the tenant"`
	Recode    int    `json:"recode,omitempty" jsonschema:"Decode and encode the reply this often, and return nothing"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

func main() {
	flag.Parse()
	server := mcp.NewServer(&mcp.Implementation{Name: "floor", Version: "1"}, nil)
	for i := range *tools {
		mcp.AddTool(server, &mcp.Tool{Name: fmt.Sprint("get_", i), Description: strings.Repeat("Gets a path. ", 20)}, get)
	}
	if *listen != "" {
		log.Fatal((&http.Server{Addr: *listen, Handler: eras(server), ReadHeaderTimeout: time.Minute}).ListenAndServe())
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

// eras gives the SDK the options that the server does.
func eras(server *mcp.Server) http.HandlerFunc {
	shared := func(*http.Request) *mcp.Server { return server }
	modern := mcp.NewStreamableHTTPHandler(shared, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	older := mcp.NewStreamableHTTPHandler(shared, nil)
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= "2026-07-28" {
			modern.ServeHTTP(w, r)
		} else {
			older.ServeHTTP(w, r)
		}
	}
}

var transport = sync.OnceValue(func() *http.Transport {
	certificate, err := os.ReadFile(*ca)
	if err != nil {
		log.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, ForceAttemptHTTP2: true}
})

func get(ctx context.Context, _ *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
	body, err := fetch(ctx, in.Path)
	if err == nil && in.Recode > 0 {
		body, err = nil, recode(body, in.Recode)
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(body)}}}, nil, err
}

func fetch(ctx context.Context, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, *tenant+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "APIToken "+*token)
	resp, err := transport().RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", path, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

func recode(data []byte, times int) error {
	for range times {
		var tree any
		if err := json.Unmarshal(data, &tree); err != nil {
			return err
		}
		if _, err := json.Marshal(tree); err != nil {
			return err
		}
	}
	return nil
}
