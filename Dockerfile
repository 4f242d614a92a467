# `make image` builds the same image without a daemon. SQL needs cgo, so this builds on the target's own platform.
FROM docker.io/library/golang:1.26 AS build
ARG VERSION
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=1 go build -ldflags="-s -w -extldflags=-static -X github.com/widerow/widerow/cmd/cli.release=$VERSION" -o /widerow .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /widerow /widerow
USER 65532:65532
ENTRYPOINT ["/widerow"]
