# From the root of the checkout:  docker build -f deploy/Dockerfile -t trailhub .
# BASE is Debian 12, or any image made from it.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY dev .
RUN ./dev tools
COPY . .
# The image gets the packages of the libraries that the binary links to.
RUN ./dev build \
    && strip build/trailhub \
    && objdump -p build/trailhub | awk '$1 == "NEEDED" { print "*/" $2 }' | xargs dpkg-query --search >owners \
    && cut -d: -f1 owners | sort -u >packages

FROM ${BASE}
COPY --from=build /src/packages /usr/share/trailhub/packages
# odbc-mariadb is the ODBC driver for MariaDB and MySQL. A new volume at /sqlite gets that directory's owner.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs -a /usr/share/trailhub/packages \
        apt-get install -y --no-install-recommends ca-certificates odbc-mariadb \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb /var/cache/apt/*.bin \
    && groupadd --gid 10001 trailhub \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/trailhub --shell /usr/sbin/nologin trailhub \
    && install -d -o trailhub -g trailhub /var/lib/trailhub /sqlite
COPY --from=build /src/build/trailhub /usr/bin/trailhub

# /dev/shm is writable even with a read-only root, and is private to the container even on the host's network.
ENV TRAILHUB_CONFIG=/etc/trailhub/trailhub.yaml \
    TRAILHUB_DATA_DIR=/var/lib/trailhub \
    TRAILHUB_HEALTH_SOCKET=/dev/shm/trailhub-health
# Numeric, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/trailhub
EXPOSE 7809 7810
HEALTHCHECK --interval=10s --timeout=8s --start-period=60s CMD ["/usr/bin/trailhub", "health"]
ENTRYPOINT ["/usr/bin/trailhub"]
CMD ["run"]
