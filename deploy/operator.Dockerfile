# The image of job.yaml for an operator that is a program. Its context is the operator's repository, after the build:
#
#   docker build -f operator.Dockerfile --build-arg SHAKEDOWN=shakedown -t shakedown-cache .
#
# Copy whatever the scenarios name. They themselves are mounted at /work/scenarios, so their paths lead here.
ARG SHAKEDOWN=shakedown
FROM ${SHAKEDOWN}
COPY bin/manager /work/bin/
COPY config /work/config
