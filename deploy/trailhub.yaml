# An example of /etc/trailhub/trailhub.yaml. `trailhub init --source DSN` writes one from your own tables, and
# docs/reference/configuration.md has every key.

# Trails, the hub's state and certificates; relative to this file. /etc/trailhub/data leads to /var/lib/trailhub.
data_dir: data

hub:
  listen: 127.0.0.1:7809              # TLS, for captures, spokes and commands; 0.0.0.0:7809 lets other hosts in
  # address: hub.example.com:7809     # what they dial, if that is not `listen`
  # http: 127.0.0.1:7810              # the dashboard and /metrics; it has no login, so keep it on loopback

trail:
  max_size: 10GB                      # for each trail; a spoke that falls further behind is loaded afresh

sources:
  hq:
    # A ${NAME} comes from the environment, which for a unit is its file in /etc/trailhub/env.
    dsn: host=db dbname=shop user=trailhub password=${HQ_PASSWORD}
    tables:
      public.customer:
        where: country = ANY(spoke.countries)   # a row goes to each spoke for which this is true
      public.event:
        where: site = spoke.name
      public.product: {}                        # every row to every spoke
      catalog.*: {}                             # every table of a schema,
      catalog.draft: {skip: true}               # but this one

spokes:
  eu:
    dsn: host=eu dbname=shop user=trailhub      # not needed here if the spoke runs on a host of its own
    vars: {countries: [France, Germany]}
  us:
    dsn: host=us dbname=shop user=trailhub
    vars: {countries: [USA, Canada]}
    # load: replace                             # empties tables that have rows which trailhub did not put there
