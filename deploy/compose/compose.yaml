# A source, a capture, a hub and two spokes with their databases: see docs/how-to/run-with-compose.md.
# The start order does not matter: a service that starts too early tries again.

x-trailhub: &trailhub
  image: ${TRAILHUB_IMAGE:-trailhub}
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  restart: unless-stopped

x-postgres: &postgres
  image: ${POSTGRES_IMAGE:-docker.io/library/postgres:17}
  restart: unless-stopped
  healthcheck:
    test: pg_isready --host 127.0.0.1
    interval: 10s

services:
  # Creates the CA, copies each node's key to its volume, and exits. It runs as root to set the files' owner.
  certs:
    <<: *trailhub
    restart: "no"
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, SETGID, SETUID]
    entrypoint: [/bin/sh, /share-keys]
    healthcheck: {test: [NONE]}
    volumes:
      - ./share-keys:/share-keys:ro,z
      - ./trailhub.yaml:/etc/trailhub/trailhub.yaml:ro,z
      - authority:/var/lib/trailhub
      - hub:/nodes/hub
      - operator:/nodes/operator
      - capture-hq:/nodes/capture-hq
      - spoke-eu:/nodes/spoke-eu
      - spoke-us:/nodes/spoke-us

  # Prepares the source, and exits. Also runs commands: docker compose run --rm operator status
  operator:
    <<: *trailhub
    restart: on-failure
    command: [prepare]
    healthcheck: {test: [NONE]}
    environment:
      HQ_PASSWORD: ${HQ_PASSWORD:?set it in .env}
    volumes:
      - ./trailhub.yaml:/etc/trailhub/trailhub.yaml:ro,z
      - operator:/var/lib/trailhub

  hub:
    <<: *trailhub
    command: [hub]
    volumes:
      - ./trailhub.yaml:/etc/trailhub/trailhub.yaml:ro,z
      - hub:/var/lib/trailhub

  capture-hq:
    <<: *trailhub
    command: [capture, hq]
    environment:
      TRAILHUB_HUB: hub:7809
      TRAILHUB_DSN: host=db-hq dbname=shop user=postgres
      PGPASSWORD: ${HQ_PASSWORD:?set it in .env}
    volumes: ["capture-hq:/var/lib/trailhub"]

  spoke-eu:
    <<: *trailhub
    command: [spoke, eu]
    environment:
      TRAILHUB_HUB: hub:7809
      TRAILHUB_DSN: host=db-eu dbname=shop user=postgres
      PGPASSWORD: ${EU_PASSWORD:?set it in .env}
    volumes: ["spoke-eu:/var/lib/trailhub"]

  spoke-us:
    <<: *trailhub
    command: [spoke, us]
    environment:
      TRAILHUB_HUB: hub:7809
      TRAILHUB_DSN: host=db-us dbname=shop user=postgres
      PGPASSWORD: ${US_PASSWORD:?set it in .env}
    volumes: ["spoke-us:/var/lib/trailhub"]

  db-hq:
    <<: *postgres
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: ${HQ_PASSWORD:?set it in .env}
    volumes:
      - ../../demo/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro,z
      - db-hq:/var/lib/postgresql/data

  db-eu:
    <<: *postgres
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: ${EU_PASSWORD:?set it in .env}
    volumes: ["db-eu:/var/lib/postgresql/data"]

  db-us:
    <<: *postgres
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: ${US_PASSWORD:?set it in .env}
    volumes: ["db-us:/var/lib/postgresql/data"]

networks:
  default: {internal: true}

volumes:
  authority: {}
  operator: {}
  hub: {}
  capture-hq: {}
  spoke-eu: {}
  spoke-us: {}
  db-hq: {}
  db-eu: {}
  db-us: {}
