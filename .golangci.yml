version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - forbidigo
    - gochecknoinits
    - gocritic
    - godox
    - gosec
    - intrange
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (io.ReadCloser).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(os|syscall)\.(Getenv|LookupEnv|Environ|ExpandEnv)$
          msg: only internal/config reads the environment
        - pattern: ^envconfig\.
          msg: only internal/config reads the environment
        - pattern: ^http\.(ProxyFromEnvironment|DefaultTransport|DefaultClient)$
          msg: it obeys HTTPS_PROXY, and only internal/config reads the environment
        - pattern: ^(fmt\.Print(f|ln)?|print|println)$
          msg: stdout carries the MCP protocol
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - path: ^internal/config/
        linters: [forbidigo]
        text: use of `(os|envconfig)\.
      # These read the switches that say which tests may be skipped.
      - path: ^internal/testkit/(slowtest|spectest|valkeytest)/
        linters: [forbidigo]
        text: use of `os\.Getenv`
      # A test may hand its environment to a program that it starts.
      - path: _test\.go$
        linters: [forbidigo]
        text: use of `os\.Environ`
      # Tests hold made-up credentials, small numbers, seeded randomness, and files and servers of their own.
      - path: _test\.go$
        linters: [gosec]
        text: ^G(101|115|204|30[1246]|404|602|7\d\d)
      # The deployment tests are told their surroundings, run programs, and share files with containers.
      - path: ^deploy/test/
        linters: [forbidigo, gosec]
        text: ^(use of `os\.Getenv`|G(204|30[246]|702))

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/f5xc-waap-mcp/f5xc-waap-mcp

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
