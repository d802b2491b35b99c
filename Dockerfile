# The image of the engine, and the base of a region's image. See docs/guides/kubernetes-engine.md.
ARG GO_IMAGE=golang:1.26
# Tasks run in this, so it may be any Linux image that has a shell.
ARG BASE_IMAGE=debian:stable-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/cache \
    CGO_ENABLED=0 GOCACHE=/cache/build GOMODCACHE=/cache/modules go build -trimpath -ldflags='-s -w' -o /batchhub .

FROM ${BASE_IMAGE}
USER 0
RUN echo 'batchhub:x:65532:65532::/home/batchhub:/bin/sh' >>/etc/passwd && echo 'batchhub:x:65532:' >>/etc/group && \
    mkdir -p /home/batchhub && chown 65532:65532 /home/batchhub
COPY --from=build /batchhub /usr/local/bin/batchhub
# A slim base trusts no authority, and a bucket or a resource file's URL needs one. A base's own bundle stays as it is.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/public-authorities.pem
# Kubernetes can check runAsNonRoot only against a number.
USER 65532:65532
WORKDIR /home/batchhub
ENTRYPOINT ["batchhub"]
