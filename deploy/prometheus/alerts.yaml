# Alerts on the hub's /metrics, for a scrape job named trailhub. The lag limits come from the hub's configuration.
groups:
  - name: trailhub
    rules:
      - alert: TrailhubHubDown
        expr: up{job="trailhub"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The hub at {{ $labels.instance }} does not answer
          remedy: Start it. Captures keep their changes until their trails are full.

      # A target that service discovery has removed has no `up` at all.
      - alert: TrailhubHubVanished
        expr: >-
          absent(up{job="trailhub"})
          or count by (job) (up{job="trailhub"}) < count by (job) (up{job="trailhub"} offset 1h)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A hub is no longer among the targets of Prometheus, so its other alerts cannot fire
          remedy: Start it, or correct the scrape job named trailhub.

      - alert: TrailhubStandbyUnreachable
        expr: trailhub_other_hub_reachable == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The hub at {{ $labels.instance }} cannot reach the other hub
          remedy: trailhub status

      # Raise `for` if a new standby takes longer to fill its row store.
      - alert: TrailhubStandbyNotReady
        expr: trailhub_other_hub_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The standby of the hub at {{ $labels.instance }} could not take over
          remedy: trailhub status

      - alert: TrailhubHubsDiffer
        expr: trailhub_other_hub_configuration_differs == 1 and trailhub_hub_active == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The hub at {{ $labels.instance }} and its standby use different configurations
          remedy: trailhub status

      - alert: TrailhubIngestDown
        expr: trailhub_ingest_state{state=~"stopped|offline"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Ingest {{ $labels.source }} is {{ $labels.state }}, and its feed must keep the records meanwhile
          remedy: trailhub status

      - alert: TrailhubCaptureDown
        expr: trailhub_capture_state{state=~"stopped|offline"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Capture {{ $labels.source }} is {{ $labels.state }}, and the source holds WAL for it
          remedy: trailhub status

      - alert: TrailhubSpokeStopped
        expr: trailhub_spoke_state{state="stopped"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Spoke {{ $labels.spoke }} has stopped
          remedy: trailhub status

      # Between its tries the spoke is stopped or offline, but each try ends those alerts.
      - alert: TrailhubLoadKeepsFailing
        expr: max_over_time(trailhub_spoke_load_failed[5m]) == 1 and trailhub_spoke_awaiting_tables > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Spoke {{ $labels.spoke }} tries a load again that has failed before
          remedy: trailhub status

      - alert: TrailhubSpokeOffline
        expr: trailhub_spoke_state{state="offline"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Spoke {{ $labels.spoke }} is offline
          remedy: trailhub status

      - alert: TrailhubOutOfRoom
        expr: >-
          trailhub_capture_state{state="paused"} == 1 unless ignoring (state) trailhub_capture_held == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A trail or a disk is full, and source {{ $labels.source }} holds WAL
          remedy: trailhub status

      - alert: TrailhubTablesLeftOut
        expr: trailhub_source_problem_tables > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Some tables of {{ $labels.source }} cannot be replicated
          remedy: trailhub status

      - alert: TrailhubIngestLag
        expr: trailhub_ingest_lag_seconds >= on (job, instance) group_left trailhub_lag_warning_seconds
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The copy {{ $labels.source }} is {{ $value | humanizeDuration }} behind Oracle
          remedy: trailhub status

      - alert: TrailhubIngestLag
        expr: trailhub_ingest_lag_seconds >= on (job, instance) group_left trailhub_lag_alarm_seconds
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The copy {{ $labels.source }} is {{ $value | humanizeDuration }} behind Oracle
          remedy: trailhub status

      # The hub's lag includes that of the source's ingest, if it has one.
      - record: trailhub:source_hop_lag:seconds
        expr: trailhub_hub_lag_seconds - trailhub_ingest_lag_seconds or trailhub_hub_lag_seconds

      # If a source lags, all its spokes lag. That gives this one alert, and none for the spokes.
      - alert: TrailhubSourceLag
        expr: trailhub:source_hop_lag:seconds >= on (job, instance) group_left trailhub_lag_warning_seconds
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The hub is {{ $value | humanizeDuration }} behind source {{ $labels.source }}
          remedy: trailhub status

      - alert: TrailhubSourceLag
        expr: trailhub:source_hop_lag:seconds >= on (job, instance) group_left trailhub_lag_alarm_seconds
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The hub is {{ $value | humanizeDuration }} behind source {{ $labels.source }}
          remedy: trailhub status

      - record: trailhub:spoke_hop_lag:seconds
        expr: >-
          trailhub_spoke_lag_seconds - ignoring (spoke) group_left trailhub_hub_lag_seconds
          unless trailhub_spoke_held == 1

      - alert: TrailhubSpokeLag
        expr: trailhub:spoke_hop_lag:seconds >= on (job, instance) group_left trailhub_lag_warning_seconds
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Spoke {{ $labels.spoke }} is {{ $value | humanizeDuration }} behind the hub
          remedy: trailhub status

      - alert: TrailhubSpokeLag
        expr: trailhub:spoke_hop_lag:seconds >= on (job, instance) group_left trailhub_lag_alarm_seconds
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Spoke {{ $labels.spoke }} is {{ $value | humanizeDuration }} behind the hub
          remedy: trailhub status

      # Lag does not include such tables. Raise `for` if your loads take longer.
      - alert: TrailhubSpokeAwaitsLoad
        expr: trailhub_spoke_awaiting_tables > 0 unless trailhub_spoke_held == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Tables of spoke {{ $labels.spoke }} need to be copied, and get no changes until then
          remedy: trailhub status

      # The gauge has no sample while the hub does not know it; trailhub_spoke_held has one for each configured spoke.
      - alert: TrailhubSpokeDiverged
        expr: last_over_time(trailhub_spoke_diverged_tables[1d]) > 0 and trailhub_spoke_held
        labels: {severity: warning}
        annotations:
          summary: Spoke {{ $labels.spoke }} has discarded or skipped changes
          remedy: trailhub verify --repair {{ $labels.spoke }}

      - alert: TrailhubIngestDiverged
        expr: last_over_time(trailhub_ingest_diverged_tables[1d]) > 0 and trailhub_ingest_held
        labels: {severity: warning}
        annotations:
          summary: Ingest {{ $labels.source }} has discarded or skipped changes
          remedy: trailhub discards {{ $labels.source }}

      - alert: TrailhubWalHeld
        expr: trailhub_source_wal_held_bytes > 10 * 2^30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Source {{ $labels.source }} holds {{ $value | humanize1024 }}B of WAL for trailhub
          remedy: trailhub status

      - alert: TrailhubTransactionLeftOpen
        expr: trailhub_source_oldest_transaction_seconds > 15 * 60
        labels: {severity: warning}
        annotations:
          summary: A transaction on {{ $labels.source }} has been open for {{ $value | humanizeDuration }}
          remedy: trailhub status

      - alert: TrailhubCertificateEnds
        expr: trailhub_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.node }} has less than two weeks left
          remedy: trailhub certs renew --help
