package harness

import (
	"crypto/rand"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Release is an installation of the chart, with a tenant and a restricted namespace of its own.
type Release struct {
	Tenant      Tenant
	Certificate Certificate
	namespace   string
}

// NewRelease prepares all that the chart needs, and does not install it yet.
func NewRelease(t *testing.T) *Release {
	t.Helper()
	r := &Release{Tenant: StartTenant(t), namespace: "test-" + strings.ToLower(rand.Text()[:8])}
	r.Kubectl(t, "create", "namespace", r.namespace)
	t.Cleanup(func() {
		if t.Failed() {
			r.describe(t)
		}
		r.Kubectl(t, "delete", "namespace", r.namespace, "--wait=false")
	})
	r.Kubectl(t, "label", "namespace", r.namespace, "pod-security.kubernetes.io/enforce=restricted")
	r.RenewCertificate(t)
	return r
}

func (r *Release) describe(t *testing.T) {
	t.Helper()
	for _, args := range [][]string{
		{"get", "pods,events"},
		{"logs", "--selector=app.kubernetes.io/name", "--all-containers", "--prefix", "--tail=30", "--ignore-errors"},
	} {
		t.Log(r.TryKubectl(args...))
	}
}

// TryKubectl runs kubectl in the release's namespace.
func (r *Release) TryKubectl(args ...string) (string, error) {
	return Try("kubectl", append([]string{"--namespace", r.namespace}, args...)...)
}

// Kubectl is [Release.TryKubectl] for a command that must succeed.
func (r *Release) Kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := r.TryKubectl(args...)
	Check(t, err)
	return out
}

// Put makes or replaces the object that these arguments of kubectl create describe.
func (r *Release) Put(t *testing.T, args ...string) {
	t.Helper()
	object := r.Kubectl(t, slices.Concat([]string{"create", "--dry-run=client", "--output=json"}, args)...)
	r.Kubectl(t, "apply", "--filename", Folder(t, map[string]string{"object.json": object}))
}

// RenewCertificate puts a new certificate in the TLS Secret. The server is told to trust it and the tenant's.
func (r *Release) RenewCertificate(t *testing.T) {
	t.Helper()
	r.Certificate = NewCertificate(t)
	r.Put(t, "secret", "tls", "mcp-tls", "--cert", r.Certificate.CertFile, "--key", r.Certificate.KeyFile)
	r.Put(t, "configmap", "authorities", "--from-literal=ca.crt="+Run(t, "cat", r.Tenant.CAFile, r.Certificate.CertFile))
}

// Install installs or upgrades the minimal example, with more of Helm's arguments, and waits until it is ready.
func (r *Release) Install(t *testing.T, more ...string) error {
	t.Helper()
	repository, tag, _ := strings.Cut(Env(t, "TEST_IMAGE"), ":")
	values := Values(
		"--set", "image.repository="+repository+",image.tag="+tag+",test.image="+Env(t, "TEST_SHELL_IMAGE"),
		"--set", "apiURL="+r.Tenant.URL+",caBundle.configMapName=authorities",
		"--set", "networkPolicy.scrapers[0].ipBlock.cidr="+Env(t, "TEST_HOST_ADDRESS")+"/32",
	)
	if image := os.Getenv("TEST_ENVOY_IMAGE"); image != "" {
		values = append(values, "--set", "envoy.image="+image)
	}
	return r.Helm(slices.Concat([]string{"upgrade", Name, Chart, "--install", "--wait", "--timeout=4m"}, values, more)...)
}

// Helm runs helm in the release's namespace.
func (r *Release) Helm(args ...string) error {
	_, err := Try("helm", append([]string{"--namespace", r.namespace}, args...)...)
	return err
}

// Service returns the endpoint that callers use.
func (r *Release) Service(t *testing.T) Endpoint {
	t.Helper()
	return r.Certificate.Endpoint(r.Kubectl(t, "get", "service", Name, "--output=jsonpath={.spec.clusterIP}:{.spec.ports[0].port}"))
}

// PodAddress returns the address of a port of one replica.
func (r *Release) PodAddress(t *testing.T, replica, port int) string {
	t.Helper()
	ip := r.Kubectl(t, "get", "pod", Name+"-"+strconv.Itoa(replica), "--output=jsonpath={.status.podIP}")
	return net.JoinHostPort(ip, strconv.Itoa(port))
}
