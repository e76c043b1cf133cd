# The image of job.yaml. Its context is a folder that holds a Linux build of `shakedown`, or of your own
# command line under that name:
#
#   docker build -f deploy/Dockerfile -t shakedown target/release
ARG BASE=debian:13-slim
FROM ${BASE}
COPY shakedown /usr/local/bin/
USER 65532
