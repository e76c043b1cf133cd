# One setting for every target, so that they share Go's build cache.
export CGO_ENABLED := 0
# The same binary in any folder and at any commit, so that a seed gives the same run.
export GOFLAGS := -trimpath -buildvcs=false

CONTROLLER_GEN ?= go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.21.0

.PHONY: build test vet lint generate manifests

build:
	go build -o bin/manager ./cmd

test:
	go test ./...

vet:
	go vet ./...

lint:
	golangci-lint run

generate:
	$(CONTROLLER_GEN) object paths=./api/...

manifests:
	$(CONTROLLER_GEN) crd rbac:roleName=cache-manager paths=./... output:crd:dir=config/crd/bases
