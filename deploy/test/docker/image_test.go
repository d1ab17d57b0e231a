// Package docker_test builds the Dockerfile and runs the image as docs/DEPLOYMENT.md says to.
package docker_test

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

// The Kubernetes sandbox builds with the same version, and so finds the layers cached.
const image, version = "localhost/f5xc-waap-mcp:test", "v0.0.0-test"

func TestImage(t *testing.T) {
	build(t)
	t.Run("writes with an explicit bind", writesWithExplicitBind)
	t.Run("writes through a proxy in its network namespace", writesThroughProxy)
	t.Run("refuses a public bind that was not allowed", refusesPublicBind)
	t.Run("refuses to write with nowhere to keep its records", refusesWithoutState)
	t.Run("knows its version", knowsVersion)
}

func writesWithExplicitBind(t *testing.T) {
	tenant := harness.StartTenant(t)
	volume := "data-" + rand.Text()
	server := runServer(t, tenant, map[string]string{
		"F5XC_MCP_BIND_HOST":               "0.0.0.0",
		"F5XC_MCP_ALLOW_NON_LOOPBACK_BIND": "true",
	}, testcontainers.WithMounts(testcontainers.VolumeMount(volume, "/data")))

	user := harness.Plain(address(t, server, "8765")).Connect(t, harness.Modern)
	plan := user.PlanBlocking(t)
	tenant.WantMode(t, "monitoring")
	harness.Check(t, user.Apply(t, plan))
	tenant.WantMode(t, "blocking")

	harness.Check(t, server.Stop(t.Context(), nil))
	if code := exitCode(t, server); code != 0 {
		t.Errorf("exit status after SIGTERM is %d, want 0", code)
	}
	header, log := copyFile(t, server, "/data/audit/audit.log")
	if mode := header.FileInfo().Mode(); mode != 0o600 || header.Uid != 65532 {
		t.Errorf("the audit file has mode %o and owner %d, want 600 and 65532", mode, header.Uid)
	}
	harness.WantAudited(t, log, plan)
	if _, record := copyFile(t, server, "/data/rollback/"+string(plan)+".json"); !strings.Contains(record, string(plan)) {
		t.Errorf("the revert record is %q", record)
	}
	if _, licences := copyFile(t, server, "/usr/share/doc/f5xc-waap-mcp/THIRD_PARTY_LICENSES"); !strings.Contains(licences, "==== github.com/modelcontextprotocol/go-sdk@") {
		t.Error("the image lacks the licences of what it links")
	}
}

func writesThroughProxy(t *testing.T) {
	tenant, certificate := harness.StartTenant(t), harness.NewCertificate(t)
	// With a read-only root and no mount, the image's own volume takes the records.
	server := runServer(t, tenant, nil)
	run(t, envoyImage(t),
		testcontainers.WithCmd("--config-path", "/etc/envoy/envoy.yaml", "--disable-hot-restart"),
		hardened("container:"+server.GetContainerID(),
			harness.Folder(t, harness.Render(t).Files(t))+":/etc/envoy:ro", certificate.Dir+":/etc/tls:ro"))

	// An older client is asked over a stream that the proxy has to pass on unbuffered.
	user := certificate.Endpoint(address(t, server, "8443")).Connect(t, harness.Legacy)
	plan := user.PlanBlocking(t)
	harness.Check(t, user.Apply(t, plan))
	tenant.WantMode(t, "blocking")
	harness.WantAudited(t, harness.AuditLines(logs(t, server)), plan)

	if harness.Plain(address(t, server, "8765")).Answers(t, "/healthz", http.StatusOK) == nil {
		t.Error("the server can be reached around the proxy")
	}
}

func refusesPublicBind(t *testing.T) {
	server := run(t, image, hardened("none"), testcontainers.WithWaitStrategy(wait.ForExit()),
		testcontainers.WithEnv(map[string]string{"F5XC_TENANT": "acme", "F5XC_ALLOWED_NAMESPACES": "prod", "F5XC_MCP_BIND_HOST": "0.0.0.0"}))
	if code, said := exitCode(t, server), logs(t, server); code != 2 || !strings.Contains(said, "F5XC_MCP_ALLOW_NON_LOOPBACK_BIND") {
		t.Errorf("exit status %d, want 2 and the missing setting's name:\n%s", code, said)
	}
}

func refusesWithoutState(t *testing.T) {
	// A user that the image has never heard of cannot write to /data.
	server := runServer(t, harness.StartTenant(t), nil, testcontainers.WithWaitStrategy(wait.ForExit()),
		testcontainers.WithConfigModifier(func(c *container.Config) { c.User = "12345:12345" }))
	if code, said := exitCode(t, server), logs(t, server); code != 2 || !strings.Contains(said, "/data/") {
		t.Errorf("exit status %d, and it said: %s", code, said)
	}
}

// The linker ignores an -X that names no variable.
func knowsVersion(t *testing.T) {
	server := run(t, image, hardened("none"), testcontainers.WithCmd("version"), testcontainers.WithWaitStrategy(wait.ForExit()))
	if said := logs(t, server); !strings.Contains(said, version) {
		t.Errorf("the image says %q, want %s", said, version)
	}
}

func build(t *testing.T) {
	t.Helper()
	arguments := map[string]*string{"VERSION": new(version)}
	for _, name := range []string{"BUILD_IMAGE", "RUNTIME_IMAGE"} {
		if base := os.Getenv("TEST_" + name); base != "" {
			arguments[name] = &base
		}
	}
	provider, err := testcontainers.NewDockerProvider()
	harness.Check(t, err)
	defer func() { harness.Check(t, provider.Close()) }()
	repository, tag, _ := strings.Cut(image, ":")
	_, err = provider.BuildImage(t.Context(), &testcontainers.ContainerRequest{FromDockerfile: testcontainers.FromDockerfile{
		Context: harness.Root, Repo: repository, Tag: tag, BuildArgs: arguments, KeepImage: true, BuildLogWriter: t.Output(),
	}})
	harness.Check(t, err)
}

func envoyImage(t *testing.T) string {
	t.Helper()
	if standIn := os.Getenv("TEST_ENVOY_IMAGE"); standIn != "" {
		return standIn
	}
	values := harness.Run(t, "helm", "show", "values", harness.Chart)
	return harness.Decode[struct{ Envoy struct{ Image string } }](t, values).Envoy.Image
}

func runServer(t *testing.T, tenant harness.Tenant, settings map[string]string, more ...testcontainers.ContainerCustomizer) testcontainers.Container {
	t.Helper()
	env := map[string]string{
		"F5XC_TENANT":             "acme",
		"F5XC_ALLOWED_NAMESPACES": "prod",
		"F5XC_API_URL":            tenant.URL,
		"F5XC_MCP_CA_BUNDLE":      "/ca.crt",
		"F5XC_MCP_ALLOWED_HOSTS":  harness.Host,
		"F5XC_MCP_MODE":           "write",
		"F5XC_MCP_ENABLE_WRITES":  "true",
	}
	maps.Copy(env, settings)
	return run(t, image, append(more, testcontainers.WithEnv(env), hardened("bridge", tenant.CAFile+":/ca.crt:ro"))...)
}

func hardened(network string, binds ...string) testcontainers.ContainerCustomizer {
	return testcontainers.WithHostConfigModifier(func(c *container.HostConfig) {
		c.ReadonlyRootfs = true
		c.CapDrop = []string{"ALL"}
		c.SecurityOpt = []string{"no-new-privileges"}
		c.NetworkMode = container.NetworkMode(network)
		c.Binds = binds
	})
}

func run(t *testing.T, image string, options ...testcontainers.ContainerCustomizer) testcontainers.Container {
	t.Helper()
	c, err := testcontainers.Run(t.Context(), image, options...)
	testcontainers.CleanupContainer(t, c)
	harness.Check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s said:\n%s", image, logs(t, c))
		}
	})
	return c
}

func address(t *testing.T, c testcontainers.Container, port string) string {
	t.Helper()
	ip, err := c.ContainerIP(t.Context())
	harness.Check(t, err)
	return net.JoinHostPort(ip, port)
}

func exitCode(t *testing.T, c testcontainers.Container) int {
	t.Helper()
	state, err := c.State(t.Context())
	harness.Check(t, err)
	return state.ExitCode
}

func logs(t *testing.T, c testcontainers.Container) string {
	t.Helper()
	stream, err := c.Logs(context.WithoutCancel(t.Context()))
	harness.Check(t, err)
	defer stream.Close()
	text, err := io.ReadAll(stream)
	harness.Check(t, err)
	return string(text)
}

// copyFile keeps the file's mode and owner, which testcontainers' own copy drops.
func copyFile(t *testing.T, c testcontainers.Container, path string) (*tar.Header, string) {
	t.Helper()
	archive := tar.NewReader(strings.NewReader(harness.Run(t, "docker", "cp", c.GetContainerID()+":"+path, "-")))
	header, err := archive.Next()
	harness.Check(t, err)
	content, err := io.ReadAll(archive)
	harness.Check(t, err)
	return header, string(content)
}
