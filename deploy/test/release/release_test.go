// Package release_test makes a snapshot release, and installs it in each way that
// docs/RELEASING.md gives. It needs goreleaser, git, jq, zip and the packages in package.json.
package release_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

const (
	module = "github.com/f5xc-waap-mcp/f5xc-waap-mcp"
	tag    = "v0.9.0"
)

func TestRelease(t *testing.T) {
	t.Setenv("TEST_HOST_ADDRESS", "127.0.0.1")
	repository := taggedCopy(t)
	run(t, repository, nil, "goreleaser", "check")
	run(t, repository, nil, "goreleaser", "release", "--snapshot", "--skip=sign")
	version := harness.Decode[struct{ Version string }](t, read(t, repository, "dist/metadata.json")).Version
	r := release{repository, version}

	t.Run("archive", r.archive)
	t.Run("bundle", r.bundle)
	t.Run("go install", r.goInstall)
	t.Run("checksums", r.checksums)
	t.Run("listings", r.listings)
	t.Run("gate", r.gate)
}

// taggedCopy returns a repository whose one commit is the checkout as it stands.
func taggedCopy(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	run(t, harness.Root, nil, "bash", "-o", "pipefail", "-c",
		`git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$0"`, dir)
	run(t, dir, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}, "sh", "-ec", `git init -q; git add -A
		git -c user.name=test -c user.email=test@example.com commit -qm release; git tag "$0"; git remote add origin "https://$1"`, tag, module)
	return dir
}

// A release is what GoReleaser left in a repository.
type release struct{ dir, version string }

func (r release) file(folder, extension string) string {
	return filepath.Join(r.dir, folder, "f5xc-waap-mcp_"+r.version+"_linux_amd64"+extension)
}

func (r release) archive(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, nil, "tar", "-xf", r.file("dist", ".tar.gz"))
	dir = filepath.Join(dir, filepath.Base(r.file("", "")))
	program := filepath.Join(dir, "f5xc-waap-mcp")
	tourAndWrite(t, program, "v"+r.version)

	pages, err := filepath.Glob(filepath.Join(dir, "docs", "*.md"))
	harness.Check(t, err)
	for _, page := range append(pages, filepath.Join(dir, "README.md"), filepath.Join(dir, "CHANGELOG.md")) {
		folder, name := filepath.Split(page)
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)[)#]`).FindAllStringSubmatch(read(t, folder, name), -1) {
			isSource := strings.HasPrefix(link[1], "../internal/")
			if _, err := os.Stat(filepath.Join(folder, link[1])); err != nil && !isSource {
				t.Errorf("%s links to what the archive lacks: %v", name, err)
			}
		}
	}
	modules := regexp.MustCompile(`(?m)^\tdep\t(\S+)\t(\S+)`).FindAllStringSubmatch(run(t, dir, nil, "go", "version", "-m", program), -1)
	if len(modules) == 0 {
		t.Fatal("the binary names no module")
	}
	licences := read(t, dir, "THIRD_PARTY_LICENSES")
	for _, m := range modules {
		wantIn(t, "THIRD_PARTY_LICENSES", licences, "==== "+m[1]+"@"+m[2]+"/")
	}
}

// launchScript has the bundle format's own library fill in a user's answers, as a desktop client does.
const launchScript = `
	import { readFileSync } from "node:fs";
	import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
	const [, extensionPath, answers] = process.argv;
	const manifest = JSON.parse(readFileSync(extensionPath + "/manifest.json"));
	const options = { manifest, extensionPath, systemDirs: {}, userConfig: JSON.parse(answers), pathSeparator: "/" };
	console.log(JSON.stringify(await getMcpConfigForManifest(options)));`

func (r release) bundle(t *testing.T) {
	const mcpb = "node_modules/.bin/mcpb"
	dir := t.TempDir()
	harness.Run(t, mcpb, "unpack", r.file("build/assets", ".mcpb"), dir)
	harness.Run(t, mcpb, "validate", filepath.Join(dir, "manifest.json"))
	manifest := harness.Decode[struct {
		Version string
		Fields  map[string]struct{ Sensitive bool } `json:"user_config"`
	}](t, read(t, dir, "manifest.json"))
	if manifest.Version != r.version || !manifest.Fields["token"].Sensitive {
		t.Errorf("want version %s and a sensitive token: %+v", r.version, manifest)
	}
	tourAndWrite(t, filepath.Join(dir, "f5xc-waap-mcp"), "v"+r.version)

	tenant := harness.StartTenant(t)
	launch := func(more string) harness.Client {
		answers := fmt.Sprintf(`{"tenant": "acme", "namespaces": "prod, shared", "token": %q%s}`, harness.Token, more)
		config := harness.Decode[struct {
			Command string
			Env     map[string]string
		}](t, harness.Run(t, "node", "--input-type=module", "--eval", launchScript, dir, answers))
		server := asAStranger(t, config.Command)
		server.Env = append(server.Env, "F5XC_API_URL="+tenant.URL, "F5XC_MCP_CA_BUNDLE="+tenant.CAFile)
		for name, value := range config.Env {
			server.Env = append(server.Env, name+"="+value)
		}
		return harness.Launch(t, server)
	}

	for tool, err := range launch("").Tools(t.Context(), nil) {
		harness.Check(t, err)
		if tool.Name == "apply_plan" {
			t.Error("a bundle writes by default")
		}
	}
	writer := launch(`, "writes": true`)
	harness.Check(t, writer.Apply(t, writer.PlanBlocking(t)))
	tenant.WantMode(t, "blocking")
}

// goInstall has Git find the module's URL on disk. Its dependencies come from this machine's cache.
func (r release) goInstall(t *testing.T) {
	bin, cache := t.TempDir(), strings.TrimSpace(harness.Run(t, "go", "env", "GOMODCACHE"))
	run(t, bin, []string{
		"GOBIN=" + bin, "GOMODCACHE=" + t.TempDir(), "GOPROXY=file://" + cache + "/cache/download", "GOPRIVATE=" + module, "GOSUMDB=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + r.dir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", "-modcacherw", module+"/cmd/f5xc-waap-mcp@latest")
	tourAndWrite(t, filepath.Join(bin, "f5xc-waap-mcp"), tag)
}

// The signature is on the checksums, so it covers only what they list.
func (r release) checksums(t *testing.T) {
	app := filepath.Join(r.dir, "dist", "splunk-app_"+r.version+".tar.gz")
	wantIn(t, "the Splunk app", harness.Run(t, "tar", "-tf", app), "f5xc_waap_mcp/default/app.conf")
	for _, path := range []string{r.file("dist", ".tar.gz"), r.file("build/assets", ".mcpb"), filepath.Join(r.dir, "build/assets/server.json"), app} {
		wantIn(t, "checksums.txt", read(t, r.dir, "dist/checksums.txt"), sum(t, path)+"  "+filepath.Base(path))
	}
}

func (r release) listings(t *testing.T) {
	cask := read(t, r.dir, "dist/homebrew/Casks/f5xc-waap-mcp.rb")
	wantIn(t, "the cask", cask, `binary "f5xc-waap-mcp_#{version}_#{os}_#{arch}/f5xc-waap-mcp"`)
	wantIn(t, "the cask", cask, sum(t, r.file("dist", ".tar.gz")))

	server := harness.Decode[struct {
		Name, Version string
		Packages      []struct{ Identifier string }
	}](t, read(t, r.dir, "build/assets/server.json"))
	if server.Version != r.version || !strings.HasSuffix(server.Packages[0].Identifier, ":"+r.version) {
		t.Errorf("server.json is not of version %s: %+v", r.version, server)
	}
	// The registry takes this label as proof that the image is the publisher's.
	wantIn(t, "the Dockerfile", read(t, r.dir, "Dockerfile"), `io.modelcontextprotocol.server.name="`+server.Name+`"`)
}

func (r release) gate(t *testing.T) {
	dir := harness.Folder(t, map[string]string{"scanned": "a", "other": "b"})
	sums := filepath.Join(dir, "sums")
	harness.Check(t, os.WriteFile(sums, []byte(run(t, dir, nil, "sha256sum", "scanned")), 0o600))
	t.Setenv("SCANNED_SUMS", sums)
	check := filepath.Join(r.dir, "packaging/scanned")
	harness.Run(t, check, filepath.Join(dir, "scanned"))
	_, err := harness.Try(check, filepath.Join(dir, "other"))
	wantIn(t, "the refusal", fmt.Sprint(err), "not one of the binaries that were scanned")
}

// tourAndWrite runs the demo, then confirms a write on its tenant and reads it back.
func tourAndWrite(t *testing.T, program, version string) {
	t.Helper()
	for command, want := range map[string]string{"version": "f5xc-waap-mcp " + version + "\n", "demo": "SHA-256: "} {
		out, err := asAStranger(t, program, command).CombinedOutput()
		if err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("%s: got %v, want %q in:\n%s", command, err, want, out)
		}
	}
	client := harness.Launch(t, asAStranger(t, program, "demo", "--serve"))
	harness.Check(t, client.Apply(t, client.PlanBlocking(t)))
	text, err := client.Call(t, "get_object", map[string]any{"kind": "app_firewall", "namespace": "prod", "name": "api-waf", "view": "spec"})
	harness.Check(t, err)
	if harness.Decode[struct{ Spec map[string]any }](t, text).Spec["blocking"] == nil {
		t.Errorf("the firewall does not block: %s", text)
	}
}

// asAStranger runs a program in an empty home folder, with no other variable.
func asAStranger(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = t.TempDir()
	command.Env = []string{"HOME=" + command.Dir}
	return command
}

// run is [harness.Run] in a folder, with more variables.
func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	return harness.Run(t, "env", append(append([]string{"--chdir", dir}, env...), command...)...)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	harness.Check(t, err)
	return string(content)
}

func sum(t *testing.T, path string) string {
	t.Helper()
	return fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, path))))
}

func wantIn(t *testing.T, name, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%s lacks %q", name, want)
	}
}
