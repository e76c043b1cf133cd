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
