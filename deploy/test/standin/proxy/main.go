// Command proxy stands in for Envoy where its image cannot be pulled.
//
// It takes its ports, routes, upstream and certificate from the Envoy
// configuration that it is given, so a test through it checks how the chart is
// wired. It says nothing about Envoy's rate limits, timeouts or logs.
package main

import (
	"crypto/tls"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"
)

func main() {
	path := flag.String("config-path", "", "Envoy's bootstrap file")
	flag.String("log-level", "", "ignored")
	flag.Int("concurrency", 0, "ignored")
	flag.Bool("disable-hot-restart", false, "ignored")
	flag.Parse()

	config, err := load[bootstrap](*path)
	if err != nil {
		log.Fatal(err)
	}
	upstreams := map[string]http.Handler{}
	for _, c := range config.Static.Clusters {
		address := c.Assignment.Endpoints[0].Balanced[0].Endpoint.Address
		upstreams[c.Name] = httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address.String()})
	}
	failed := make(chan error)
	for _, l := range config.Static.Listeners {
		go func() { failed <- serve(l, upstreams) }()
	}
	log.Fatal(<-failed)
}

func serve(l listener, upstreams map[string]http.Handler) error {
	chain := l.Chains[0]
	routes := http.NewServeMux()
	for _, r := range chain.Filters[0].Config.Routing.Hosts[0].Routes {
		forward := func(w http.ResponseWriter, req *http.Request) {
			peer, _, _ := net.SplitHostPort(req.RemoteAddr)
			for _, added := range r.Added {
				req.Header.Set(added.Header.Key, strings.ReplaceAll(added.Header.Value, "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%", peer))
			}
			upstreams[r.Route.Cluster].ServeHTTP(w, req)
		}
		routes.HandleFunc(r.Match.Path+r.Match.Prefix, forward)
		if r.Match.Prefix != "" {
			routes.HandleFunc(r.Match.Prefix+"/", forward)
		}
	}
	server := &http.Server{Addr: l.Address.String(), Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	secrets := chain.Transport.Config.TLS.Secrets
	if len(secrets) == 0 {
		return server.ListenAndServe()
	}
	server.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return certificate(secrets[0].SDS.Source.Path, secrets[0].Name)
	}}
	return server.ListenAndServeTLS("", "")
}

func certificate(sdsPath, name string) (*tls.Certificate, error) {
	sds, err := load[secretList](sdsPath)
	if err != nil {
		return nil, err
	}
	for _, secret := range sds.Resources {
		if secret.Name == name {
			pair, err := tls.LoadX509KeyPair(secret.Pair.Chain.Filename, secret.Pair.Key.Filename)
			return &pair, err
		}
	}
	return nil, fmt.Errorf("%s has no secret called %s", sdsPath, name)
}
