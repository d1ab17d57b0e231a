# shellcheck shell=bash disable=SC2154 # part of ./run
# A Docker engine that can pull nothing, and stand-ins for the images it would pull.

start_docker() {
  export DOCKER_HOST=unix:///run/docker.sock DOCKER_BUILDKIT=0 TESTCONTAINERS_RYUK_DISABLED=true
  daemon dockerd --data-root "$SANDBOX_DIR/docker" --cgroup-parent "$cgroup" \
    --iptables=false --ip-forward=false --ip-masq=false
  await docker info

  export TEST_BUILD_IMAGE=localhost/golang:standin TEST_RUNTIME_IMAGE=localhost/static:standin
  export TEST_ENVOY_IMAGE=localhost/proxy:standin TEST_SHELL_IMAGE=localhost/shell:standin
  standin "$TEST_BUILD_IMAGE" add_toolchain 'ENV GOGC=400 GOFLAGS=-gcflags=all=-dwarf=false PATH=/go/bin:/usr/bin HOME=/tmp GOPROXY=file:///modules'
  standin "$TEST_RUNTIME_IMAGE" true 'USER 65532'
  standin "$TEST_ENVOY_IMAGE" 'add_program proxy' 'ENTRYPOINT ["/proxy"]'
  standin "$TEST_SHELL_IMAGE" add_shell 'ENTRYPOINT ["/pause"]'
}

# standin IMAGE FILL INSTRUCTION makes an image of what distroless holds and
# what the command FILL adds under $root.
standin() {
  local image=$1 fill=$2 instruction=$3 root
  [[ -z $(docker images -q "$image") ]] || return 0
  root=$(mktemp -d "$SANDBOX_DIR/root.XXXXXX")
  chmod 755 "$root"
  install -d -m 1777 "$root/tmp"
  install -D -m 644 {,"$root"}/etc/ssl/certs/ca-certificates.crt
  echo 'nonroot:x:65532:65532::/home/nonroot:/sbin/nologin' >"$root/etc/passwd"
  echo 'nonroot:x:65532:' >"$root/etc/group"
  $fill
  tar -c -C "$root" . | docker import --change "$instruction" - "$image" >/dev/null
  rm -rf "$root"
}

# add_program NAME adds one of the programs in deploy/test/standin.
add_program() {
  CGO_ENABLED=0 go -C deploy/test build -o "$root/$1" "./standin/$1"
}

# add_commands NAME... adds commands of this machine, with their libraries.
add_commands() {
  local name
  for name; do
    install -D {,"$root"}"/usr/bin/$name"
    ldd "/usr/bin/$name" | grep -o '/[^ ]*' | xargs cp --dereference --parents -t "$root"
  done
  ln -s usr/bin "$root/bin"
}

add_shell() {
  add_program pause
  add_commands sh cat sleep stat curl
}

# add_toolchain adds Go, and the server's modules as a proxy on disk, so that the Dockerfile runs unchanged.
add_toolchain() {
  local downloads
  downloads=$(go env GOMODCACHE)/cache/download
  add_commands sh
  cp -RL "$(go env GOROOT)" "$root/go"
  GOMODCACHE=$root/cache GOPROXY=file://$downloads go mod download -modcacherw
  mv "$root/cache/cache/download" "$root/modules"
  rm -rf "$root/cache"
}
