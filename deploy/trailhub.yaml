# An example of /etc/trailhub/trailhub.yaml. `trailhub init --source DSN` writes one from your own tables, and
# docs/reference/configuration.md has every key.

# For trails, the hub's state and certificates; relative to this file. /etc/trailhub/data links to /var/lib/trailhub.
data_dir: data

hub:
  listen: 127.0.0.1:7809              # TLS, for captures, spokes and commands; use 0.0.0.0:7809 for other hosts
  # address: hub.example.com:7809     # the address that they connect to, if it differs from `listen`
  # http: 127.0.0.1:7810              # the dashboard and /metrics; it has no login, so keep it on loopback

trail:
  max_size: 10GB                      # for each trail; a spoke that falls further behind is copied again

sources:
  hq:
    # ${NAME} is an environment variable. A systemd unit reads these from its file in /etc/trailhub/env.
    dsn: host=db dbname=shop user=trailhub password=${HQ_PASSWORD}
    tables:
      public.customer:
        where: country = ANY(spoke.countries)   # a row goes to each spoke for which this is true
      public.event:
        where: site = spoke.name
      public.product: {}                        # every row to every spoke
      catalog.*: {}                             # every table of a schema,
      catalog.draft: {skip: true}               # except this one

spokes:
  eu:
    dsn: host=eu dbname=shop user=trailhub      # not needed here if the spoke runs on another host
    vars: {countries: [France, Germany]}
  us:
    dsn: host=us dbname=shop user=trailhub
    vars: {countries: [USA, Canada]}
    # load: replace                             # lets the first load delete rows that the target already has
