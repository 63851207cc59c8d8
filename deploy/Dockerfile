# From the root of a clone: docker build -f deploy/Dockerfile -t rangekv .
# UNTESTED: Docker has not built or run this.

FROM golang:1.27 AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /rangekv ./cmd/rangekv && mkdir /data

FROM scratch
COPY --from=build /rangekv /usr/local/bin/rangekv
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
# Without RANGEKV_CERTS or --insecure, a node refuses these addresses.
ENV RANGEKV_DIR=/data RANGEKV_LISTEN=:7400 RANGEKV_HTTP=:7500
EXPOSE 7400 7500
ENTRYPOINT ["rangekv"]
CMD ["start"]
