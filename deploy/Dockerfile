# From the repository root: docker build -f deploy/Dockerfile -t throng .
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.releaseVersion=$VERSION" -o /out/throng ./cmd/throng \
 && mkdir /out/data

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/throng /usr/local/bin/throng
COPY --from=build --chown=nonroot:nonroot /out/data /data
ENV THRONG_LISTEN=0.0.0.0:7070 THRONG_DATA=/data
VOLUME /data
EXPOSE 7070
ENTRYPOINT ["/usr/local/bin/throng"]
CMD ["serve"]
