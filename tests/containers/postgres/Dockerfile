# Stands in for the image `postgres` where no registry can be reached. It has only what the compose file relies on.
ARG BASE
FROM ${BASE}
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql \
    && ln -s /usr/lib/postgresql/*/bin/* /usr/local/bin \
    && install -d -o postgres -m 700 /var/lib/postgresql/data /docker-entrypoint-initdb.d
COPY entrypoint /entrypoint
ENV PGDATA=/var/lib/postgresql/data
USER postgres
STOPSIGNAL SIGINT
ENTRYPOINT ["/entrypoint"]
CMD ["postgres"]
