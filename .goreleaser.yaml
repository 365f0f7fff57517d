version: 2
project_name: envoy

before:
  hooks:
    - go run ./cmd/gendocs .build

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X envoy/cmd.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README*
      - docs
      - { src: .build/completions/*, dst: completions, strip_parent: true }
      - { src: .build/man/*, dst: man, strip_parent: true }

nfpms:
  # The proxy has the package name envoy, and a binary of the same name.
  - package_name: envoy-mail
    conflicts: [envoy]
    formats: [deb, rpm]
    section: mail
    maintainer: The Envoy project
    description: |-
      Assistant with a mail address
      Run from cron, it works on mailed requests with a language model, its notes
      and its mailbox, and answers in the thread.
    recommends: [ca-certificates, bubblewrap]
    suggests: [git]
    contents:
      - { src: docs, dst: /usr/share/doc/envoy-mail, type: tree }
      - { src: .build/man/*, dst: /usr/share/man/man1/ }
      - { src: .build/completions/envoy.bash, dst: /usr/share/bash-completion/completions/envoy }
      - { src: .build/completions/envoy.fish, dst: /usr/share/fish/vendor_completions.d/envoy.fish }
      - { src: .build/completions/_envoy, dst: /usr/share/zsh/vendor-completions/_envoy, packager: deb }
      - { src: .build/completions/_envoy, dst: /usr/share/zsh/site-functions/_envoy, packager: rpm }

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
