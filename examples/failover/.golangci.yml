version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - lll
    - misspell
    - nilerr
    - revive
    - unconvert
  settings:
    lll:
      line-length: 120
  exclusions:
    rules:
      # A marker cannot be wrapped.
      - linters: [lll]
        source: \+kubebuilder
