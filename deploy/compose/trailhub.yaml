# The hub's configuration. Captures and spokes need none.
hub:
  listen: 0.0.0.0:7809
  address: hub:7809
sources:
  hq:
    dsn: host=db-hq dbname=shop user=postgres password=${HQ_PASSWORD}  # for `prepare` and `check`
    tables:
      public.customer:
        where: region = ANY(spoke.regions)
      public.purchase:
        follow: public.customer
      public.item:
        follow: public.purchase
      public.product: {}
spokes:
  eu:
    vars: {regions: [europe]}
  us:
    vars: {regions: [americas]}
