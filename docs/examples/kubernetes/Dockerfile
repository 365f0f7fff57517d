# In the root of the source tree:
#   docker build -f docs/examples/kubernetes/Dockerfile -t registry.example.org/envoy-mail .

FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /envoy .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /envoy /usr/bin/envoy
ENV ENVOY_CONFIG=/config/config.toml XDG_STATE_HOME=/data/state XDG_DATA_HOME=/data/share
USER 65532:65532
ENTRYPOINT ["/usr/bin/envoy"]
CMD ["run"]
