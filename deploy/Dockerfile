# From the repository's root: docker build --file deploy/Dockerfile --tag turnpike .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package turnpike

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/turnpike /usr/local/bin/turnpike
ENV TURNPIKE_CONFIG=/etc/turnpike/turnpike.yaml TURNPIKE_LOG_FORMAT=json
USER 65532:65532
EXPOSE 50051 9464
HEALTHCHECK CMD ["turnpike", "health"]
ENTRYPOINT ["turnpike"]
CMD ["serve"]
