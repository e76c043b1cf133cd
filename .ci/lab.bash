# Sourced by the scripts that need Docker: kind-lab, its images, and the build that the tests use.
cd "$(dirname "${BASH_SOURCE[0]}")/.."

lab() { bash .ci/kind-lab/kind-lab "$@"; }

images=(--node-image kind-lab/node)
# MinIO is left to its default, which needs no registry.
for role in mysql mariadb base; do
  images+=(--image "$role=kind-lab/$role")
done

# The tests' build, so that no dependency is compiled a second time with other features.
cargo test --workspace --no-run --quiet
shakedown=${SHAKEDOWN:-${CARGO_TARGET_DIR:-target}/debug/shakedown}
