version: "2"

run:
  allow-parallel-runners: true

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, exhaustive, intrange, lll, modernize, nilerr, nolintlint,
           revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    lll: { line-length: 120, tab-width: 4 }
    exhaustive:
      default-signifies-exhaustive: true
    # Imports point downward only. Each rule lists what a layer may or may not import.
    depguard:
      rules:
        library:
          files: ["**/pkg/**"]
          deny:
            - { pkg: envoy/cmd, desc: only main imports cmd }
            - { pkg: github.com/spf13/cobra, desc: only cmd parses flags }
        core:
          files: ["**/pkg/core/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - envoy/pkg/core
            - envoy/pkg/lazy
            - envoy/pkg/mail/message
            - envoy/pkg/store/jsonhtl
            - envoy/pkg/store/names
            - envoy/pkg/typo
            - envoy/pkg/words
            - github.com/bmatcuk/doublestar
            - github.com/robfig/cron
            - golang.org/x/text
          deny:
            - { pkg: os/exec, desc: the core is pure }
            - { pkg: database/sql, desc: the core is pure }
            - { pkg: net/http, desc: the core is pure }
        perform:
          files: ["**/pkg/perform/**", "**/pkg/action/**", "!$test"]
          deny:
            - { pkg: envoy/pkg/run, desc: imports point downward }
        ledger:
          files: ["**/pkg/store/ledger/*.go"]
          deny:
            - { pkg: envoy/pkg/run, desc: imports point downward }
            - { pkg: envoy/pkg/perform, desc: imports point downward }
            - { pkg: envoy/pkg/core/engine, desc: imports point downward }
        adapters:
          files: ["**/pkg/{mail,service,document}/**", "**/pkg/store/{notes,jsonhtl,workspace}/*.go", "!$test"]
          deny:
            - { pkg: envoy/pkg/run, desc: an adapter knows nothing of tasks }
            - { pkg: envoy/pkg/perform, desc: an adapter knows nothing of tasks }
            - { pkg: envoy/pkg/action, desc: an adapter knows nothing of tasks }
            - { pkg: envoy/pkg/core, desc: an adapter knows nothing of tasks }
            - { pkg: envoy/pkg/store/ledger, desc: an adapter knows nothing of tasks }
            - { pkg: envoy/pkg/app, desc: an adapter takes its settings as arguments }
