package main

import (
	"net"
	"os"
	"strconv"

	"sigs.k8s.io/yaml"
)

// These types are the few parts of Envoy's configuration that the stand-in obeys.

type bootstrap struct {
	Static struct {
		Listeners []listener
		Clusters  []cluster
	} `json:"static_resources"`
}

type listener struct {
	Address address
	Chains  []struct {
		Filters []struct {
			Config connectionManager `json:"typed_config"`
		}
		Transport struct {
			Config tlsContext `json:"typed_config"`
		} `json:"transport_socket"`
	} `json:"filter_chains"`
}

type connectionManager struct {
	Routing struct {
		Hosts []struct {
			Routes []struct {
				Match struct {
					Path   string
					Prefix string `json:"path_separated_prefix"`
				}
				Route struct{ Cluster string }
				Added []struct{ Header struct{ Key, Value string } } `json:"request_headers_to_add"`
			}
		} `json:"virtual_hosts"`
	} `json:"route_config"`
}

type tlsContext struct {
	TLS struct {
		Secrets []struct {
			Name string
			SDS  struct {
				Source struct{ Path string } `json:"path_config_source"`
			} `json:"sds_config"`
		} `json:"tls_certificate_sds_secret_configs"`
	} `json:"common_tls_context"`
}

type secretList struct {
	Resources []struct {
		Name string
		Pair struct {
			Chain struct{ Filename string } `json:"certificate_chain"`
			Key   struct{ Filename string } `json:"private_key"`
		} `json:"tls_certificate"`
	}
}

type cluster struct {
	Name       string
	Assignment struct {
		Endpoints []struct {
			Balanced []struct {
				Endpoint struct{ Address address }
			} `json:"lb_endpoints"`
		}
	} `json:"load_assignment"`
}

type address struct {
	Socket struct {
		Address string
		Port    int `json:"port_value"`
	} `json:"socket_address"`
}

func (a address) String() string {
	return net.JoinHostPort(a.Socket.Address, strconv.Itoa(a.Socket.Port))
}

func load[T any](path string) (T, error) {
	var config T
	text, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(text, &config)
	}
	return config, err
}
