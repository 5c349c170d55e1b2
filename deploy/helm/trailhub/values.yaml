# docs/how-to/deploy-on-kubernetes.md has an example, and names the Secrets that must exist.

image:
  repository: trailhub  # where you pushed what deploy/Dockerfile builds
  tag: ""               # default: the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# The hub's configuration as text, without `hub:` and `data_dir:`. Give it with --set-file config=trailhub.yaml.
# It is text because Helm would change vars such as NO, 01234 and 1.10.
config: ""

hub:
  replicas: 1          # 2 adds a standby hub, on another node and with a volume and a Service of its own
  address: ""          # HOST:PORT for sites outside the cluster, or two with a comma; it goes into enrolment tokens
  tlsSecret: ""        # default: RELEASE-hub-tls
  authoritySecret: ""  # with ca.crt and ca.key; turns on enrolment and automatic renewal
  storage: {size: 20Gi, className: ""}
  external:            # a further Service for each hub, with only the TLS port
    type: ""           # LoadBalancer or NodePort
    annotations: {}
    secondAnnotations: {}  # laid over those for the second hub, such as its own DNS name
  # Who may reach the dashboard and /metrics, which have no login. If empty, only `kubectl port-forward` can.
  # An entry is a peer of a NetworkPolicy: a namespaceSelector, a podSelector, both, or an ipBlock.
  dashboardPeers: []

# Puts the operator's certificate into the hub's pod, for `kubectl exec … -- trailhub status`.
operator:
  enabled: true
  tlsSecret: ""  # default: RELEASE-operator-tls

# The agents that run in this cluster; the configuration may have others. An entry has a `name`, and may have:
#   dsnSecret   default: RELEASE-ROLE-NAME-dsn; also mounted at /etc/trailhub-database, for sslrootcert and the like
#   dsnKey      default: dsn
#   tlsSecret   default: RELEASE-ROLE-NAME-tls
#   storage     for a capture, as for the hub
#   sqliteClaim for a spoke whose DSN is sqlite:/sqlite/NAME.db: a PersistentVolumeClaim, mounted at /sqlite
#   pod         as below
captures: []
spokes: []

# One for each source that has a `feed`. An entry has a `name`, may have `tlsSecret`, `storage` and `pod` as above, and:
#   secret       its keys are the ${NAME}s in the copy's DSN and Kafka's properties; also at /etc/trailhub-database
#   kafkaSecret  mounted at /etc/trailhub-kafka, for ssl.ca.location and the like
#   feedClaim    a PersistentVolumeClaim with the feed's files, mounted read-only at /feed
ingests: []

# Runs `trailhub prepare` after each install and upgrade.
prepare:
  enabled: false
  secret: ""  # its keys are the ${NAME}s in the configuration's DSNs; also mounted at /etc/trailhub-database

# With a name here, cert-manager makes and renews every tlsSecret. The issuer must fill in ca.crt, as a CA issuer does.
certManager:
  issuerRef: {name: "", kind: Issuer, group: cert-manager.io}
  duration: 2160h

# For every pod. `hub`, `prepare` and each agent may have a `pod` of their own, whose keys replace these.
pod:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch  # otherwise each start would give the group access to the trails
    seccompProfile: {type: RuntimeDefault}
  annotations: {}
  labels: {}
  nodeSelector: {}
  affinity: {}
  tolerations: []
  priorityClassName: ""
