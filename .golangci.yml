version: "2"

run:
  allow-parallel-runners: true

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, exhaustive, intrange, modernize, nilerr, nolintlint, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    # Imports point downward only. Each rule lists what a layer may not import.
    depguard:
      rules:
        library:
          files: ["**/pkg/**"]
          deny:
            - { pkg: envoy/cmd, desc: only main imports cmd }
            - { pkg: github.com/spf13/cobra, desc: only cmd parses flags }
        effect:
          files: ["**/pkg/effect/*.go"]
          deny:
            - { pkg: envoy/pkg/runner, desc: imports point downward }
        pure:
          files: ["**/pkg/{engine,policy,task}/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, envoy/pkg/policy, envoy/pkg/task, envoy/pkg/phase, envoy/pkg/plan, envoy/pkg/notes, envoy/pkg/workspace, github.com/robfig/cron, github.com/bmatcuk/doublestar]
          deny:
            - { pkg: os, desc: this layer does no input or output }
            - { pkg: net/http, desc: this layer does no input or output }
        prompt-and-ledger:
          files: ["**/pkg/{prompt,ledger}/*.go", "!$test"]
          deny:
            - { pkg: envoy/pkg/runner, desc: imports point downward }
            - { pkg: envoy/pkg/effect, desc: imports point downward }
            - { pkg: envoy/pkg/engine, desc: imports point downward }
        below-task:
          files: ["**/pkg/{phase,plan,mailbox,outbox,llm,notes,workspace,web,sender,extract,oauth,message,jsonhtl,fault,typo}/*.go"]
          deny:
            - { pkg: envoy/pkg/runner, desc: knows nothing of tasks }
            - { pkg: envoy/pkg/effect, desc: knows nothing of tasks }
            - { pkg: envoy/pkg/engine, desc: knows nothing of tasks }
            - { pkg: envoy/pkg/prompt, desc: knows nothing of tasks }
            - { pkg: envoy/pkg/policy, desc: knows nothing of tasks }
            - { pkg: envoy/pkg/ledger, desc: knows nothing of tasks }
            - { pkg: envoy/pkg/task, desc: knows nothing of tasks }
            - { pkg: envoy/pkg/config, desc: takes its settings as arguments }
        formats:
          files: ["**/pkg/{message,jsonhtl,fault,typo}/*.go"]
          deny:
            - { pkg: envoy/pkg, desc: a format imports nothing of Envoy's }
