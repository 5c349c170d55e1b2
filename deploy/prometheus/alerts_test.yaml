# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]

tests:
  - name: a restart of the hub raises no alert, but an outage does
    interval: 1m
    input_series:
      - series: up{job="trailhub", instance="hub"}
        values: 1 0 1 0x5
    alert_rule_test:
      - eval_time: 2m
        alertname: TrailhubHubDown
        exp_alerts: []
      - eval_time: 6m
        alertname: TrailhubHubDown
        exp_alerts:
          - exp_labels: {severity: critical, job: trailhub, instance: hub}
            exp_annotations:
              summary: The hub at hub does not answer
              remedy: Start it. Captures keep their changes until their trails are full.

  - name: a load fails again and again, until it ends
    interval: 1m
    input_series:
      - series: trailhub_spoke_load_failed{source="hq", spoke="eu"}
        values: 1 0 0 1 0 0 1 1 1 0 0
      - series: trailhub_spoke_awaiting_tables{source="hq", spoke="eu"}
        values: 1x8 0 0
    alert_rule_test:
      - eval_time: 6m
        alertname: TrailhubLoadKeepsFailing
        exp_alerts:
          - exp_labels: {severity: critical, source: hq, spoke: eu}
            exp_annotations:
              summary: Spoke eu tries a load again that has failed before
              remedy: trailhub status
      - eval_time: 9m
        alertname: TrailhubLoadKeepsFailing
        exp_alerts: []

  - name: the only hub vanishes
    interval: 1m
    input_series:
      - series: up{job="trailhub", instance="hub"}
        values: 1x10 stale
    alert_rule_test:
      - eval_time: 14m
        alertname: TrailhubHubVanished
        exp_alerts: []
      - eval_time: 3h
        alertname: TrailhubHubVanished
        exp_alerts: &vanished
          - exp_labels: {severity: critical, job: trailhub}
            exp_annotations:
              summary: A hub is no longer among the targets of Prometheus, so its other alerts cannot fire
              remedy: Start it, or correct the scrape job named trailhub.

  - name: a hub that moves to another address has not vanished, but one of two that goes has
    interval: 1m
    input_series:
      - series: up{job="trailhub", instance="first"}
        values: 1x120
      - series: up{job="trailhub", instance="second"}
        values: 1x70 stale
      - series: up{job="trailhub", instance="moved"}
        values: _x72 1x20 stale
    alert_rule_test:
      - eval_time: 85m
        alertname: TrailhubHubVanished
        exp_alerts: []
      - eval_time: 100m
        alertname: TrailhubHubVanished
        exp_alerts: *vanished

  - name: a standby that is unreachable, then not ready, and then has another configuration
    interval: 1m
    input_series:
      - series: trailhub_hub_active{instance="first"}
        values: 1x40
      - series: trailhub_hub_active{instance="second"}
        values: _x5 0x35
      - series: trailhub_other_hub_reachable{instance="first"}
        values: 0x4 1x35
      - series: trailhub_other_hub_ready{instance="first"}
        values: _x5 0x20 1x15
      - series: trailhub_other_hub_configuration_differs{instance="first"}
        values: _x5 0x20 1x15
      - series: trailhub_other_hub_configuration_differs{instance="second"}
        values: _x5 0x20 1x15
    alert_rule_test:
      - eval_time: 3m
        alertname: TrailhubStandbyUnreachable
        exp_alerts:
          - exp_labels: {severity: warning, instance: first}
            exp_annotations: {summary: The hub at first cannot reach the other hub, remedy: trailhub status}
      - eval_time: 10m
        alertname: TrailhubStandbyUnreachable
        exp_alerts: []
      - eval_time: 10m
        alertname: TrailhubStandbyNotReady
        exp_alerts: []
      - eval_time: 22m
        alertname: TrailhubStandbyNotReady
        exp_alerts:
          - exp_labels: {severity: warning, instance: first}
            exp_annotations: {summary: The standby of the hub at first could not take over, remedy: trailhub status}
      - eval_time: 35m
        alertname: TrailhubHubsDiffer
        exp_alerts:
          - exp_labels: {severity: warning, instance: first}
            exp_annotations:
              summary: The hub at first and its standby use different configurations
              remedy: trailhub status

  - name: states
    interval: 1m
    input_series:
      - series: trailhub_capture_state{source="hq", state="offline"}
        values: 1x10
      - series: trailhub_spoke_state{source="hq", spoke="eu", state="stopped"}
        values: 1x10
      - series: trailhub_spoke_state{source="hq", spoke="us", state="stopped"}
        values: 0x10
      - series: trailhub_spoke_state{source="hq", spoke="us", state="offline"}
        values: 1x10
    alert_rule_test:
      - eval_time: 3m
        alertname: TrailhubCaptureDown
        exp_alerts:
          - exp_labels: {severity: critical, source: hq, state: offline}
            exp_annotations:
              summary: Capture hq is offline, and the source holds WAL for it
              remedy: trailhub status
      - eval_time: 3m
        alertname: TrailhubSpokeStopped
        exp_alerts:
          - exp_labels: {severity: critical, source: hq, spoke: eu, state: stopped}
            exp_annotations:
              summary: Spoke eu has stopped
              remedy: trailhub status
      - eval_time: 3m
        alertname: TrailhubSpokeOffline
        exp_alerts: []
      - eval_time: 6m
        alertname: TrailhubSpokeOffline
        exp_alerts:
          - exp_labels: {severity: warning, source: hq, spoke: us, state: offline}
            exp_annotations:
              summary: Spoke us is offline
              remedy: trailhub status

  - name: a pause is an alert unless the operator made it
    interval: 1m
    input_series:
      - series: trailhub_capture_state{source="hq", state="paused"}
        values: 1x10
      - series: trailhub_capture_held{source="hq"}
        values: 1x4 0x5
    alert_rule_test:
      - eval_time: 4m
        alertname: TrailhubOutOfRoom
        exp_alerts: []
      - eval_time: 8m
        alertname: TrailhubOutOfRoom
        exp_alerts:
          - exp_labels: {severity: critical, source: hq, state: paused}
            exp_annotations:
              summary: A trail or a disk is full, and source hq holds WAL
              remedy: trailhub status

  - name: a spoke that lags, beside one that is paused
    interval: 1m
    input_series:
      - series: trailhub_lag_warning_seconds
        values: 30x10
      - series: trailhub_lag_alarm_seconds
        values: 300x10
      - series: trailhub_hub_lag_seconds{source="hq"}
        values: 0x10
      - series: trailhub_spoke_lag_seconds{source="hq", spoke="eu"}
        values: 0+60x10
      - series: trailhub_spoke_lag_seconds{source="hq", spoke="us"}
        values: 0+60x10
      - series: trailhub_spoke_held{source="hq", spoke="us"}
        values: 1x10
    alert_rule_test:
      - eval_time: 2m
        alertname: TrailhubSpokeLag
        exp_alerts: []
      - eval_time: 4m
        alertname: TrailhubSpokeLag
        exp_alerts:
          - exp_labels: {severity: warning, source: hq, spoke: eu}
            exp_annotations:
              summary: Spoke eu is 4m 0s behind the hub
              remedy: trailhub status
      - eval_time: 7m
        alertname: TrailhubSpokeLag
        exp_alerts:
          - exp_labels: {severity: warning, source: hq, spoke: eu}
            exp_annotations:
              summary: Spoke eu is 7m 0s behind the hub
              remedy: trailhub status
          - exp_labels: {severity: critical, source: hq, spoke: eu}
            exp_annotations:
              summary: Spoke eu is 7m 0s behind the hub
              remedy: trailhub status

  - name: a source that lags raises no alert for its spokes
    interval: 1m
    input_series:
      - series: trailhub_lag_warning_seconds
        values: 30x10
      - series: trailhub_lag_alarm_seconds
        values: 300x10
      - series: trailhub_hub_lag_seconds{source="hq"}
        values: 0+60x10
      - series: trailhub_spoke_lag_seconds{source="hq", spoke="eu"}
        values: 1+60x10
    alert_rule_test:
      - eval_time: 7m
        alertname: TrailhubSpokeLag
        exp_alerts: []
      - eval_time: 7m
        alertname: TrailhubSourceLag
        exp_alerts:
          - exp_labels: {severity: warning, source: hq}
            exp_annotations:
              summary: The hub is 7m 0s behind source hq
              remedy: trailhub status
          - exp_labels: {severity: critical, source: hq}
            exp_annotations:
              summary: The hub is 7m 0s behind source hq
              remedy: trailhub status

  - name: a load that never ends, one that ends, and a paused spoke
    interval: 1m
    input_series:
      - series: trailhub_spoke_awaiting_tables{source="hq", spoke="eu"}
        values: 2x40
      - series: trailhub_spoke_awaiting_tables{source="hq", spoke="us"}
        values: 2x20 0x19
      - series: trailhub_spoke_awaiting_tables{source="hq", spoke="jp"}
        values: 2x40
      - series: trailhub_spoke_held{source="hq", spoke="jp"}
        values: 1x40
    alert_rule_test:
      - eval_time: 20m
        alertname: TrailhubSpokeAwaitsLoad
        exp_alerts: []
      - eval_time: 35m
        alertname: TrailhubSpokeAwaitsLoad
        exp_alerts:
          - exp_labels: {severity: warning, source: hq, spoke: eu}
            exp_annotations:
              summary: Tables of spoke eu need to be copied, and get no changes until then
              remedy: trailhub status

  - name: problems that do not stop a role
    interval: 1m
    input_series:
      - series: trailhub_source_problem_tables{source="hq"}
        values: 1x10
      - series: trailhub_spoke_diverged_tables{source="hq", spoke="eu"}
        values: 2 stale
      - series: trailhub_spoke_held{source="hq", spoke="eu"}
        values: 0x10
      - series: trailhub_spoke_diverged_tables{source="hq", spoke="retired"}
        values: 2 stale
      - series: trailhub_source_wal_held_bytes{source="hq"}
        values: 21474836480x10
      - series: trailhub_source_oldest_transaction_seconds{source="hq"}
        values: 600+60x10
      - series: trailhub_certificate_expiry_timestamp_seconds{node="hub"}
        values: 86400x10
      - series: trailhub_certificate_expiry_timestamp_seconds{node="the CA"}
        values: 5000000x10
    alert_rule_test:
      - eval_time: 6m
        alertname: TrailhubTablesLeftOut
        exp_alerts:
          - exp_labels: {severity: critical, source: hq}
            exp_annotations:
              summary: Some tables of hq cannot be replicated
              remedy: trailhub status
      - eval_time: 6m
        alertname: TrailhubSpokeDiverged
        exp_alerts:
          - exp_labels: {severity: warning, source: hq, spoke: eu}
            exp_annotations:
              summary: Spoke eu has discarded or skipped changes
              remedy: trailhub verify --repair eu
      - eval_time: 6m
        alertname: TrailhubWalHeld
        exp_alerts:
          - exp_labels: {severity: warning, source: hq}
            exp_annotations:
              summary: Source hq holds 20GiB of WAL for trailhub
              remedy: trailhub status
      - eval_time: 4m
        alertname: TrailhubTransactionLeftOpen
        exp_alerts: []
      - eval_time: 6m
        alertname: TrailhubTransactionLeftOpen
        exp_alerts:
          - exp_labels: {severity: warning, source: hq}
            exp_annotations:
              summary: A transaction on hq has been open for 16m 0s
              remedy: trailhub status
      - eval_time: 6m
        alertname: TrailhubCertificateEnds
        exp_alerts:
          - exp_labels: {severity: warning, node: hub}
            exp_annotations:
              summary: The certificate of hub has less than two weeks left
              remedy: trailhub certs renew --help

  - name: an ingest that has stopped is blamed for the lag, and its source is not
    interval: 1m
    input_series:
      - series: trailhub_ingest_state{source="erp", state="stopped"}
        values: 1x10
      - series: trailhub_ingest_lag_seconds{source="erp"}
        values: 60x10
      - series: trailhub_hub_lag_seconds{source="erp"}
        values: 60x10
      - series: trailhub_ingest_diverged_tables{source="erp"}
        values: 1x10
      - series: trailhub_ingest_held{source="erp"}
        values: 0x10
      - series: trailhub_lag_warning_seconds
        values: 30x10
    alert_rule_test:
      - eval_time: 5m
        alertname: TrailhubIngestDown
        exp_alerts:
          - exp_labels: {severity: critical, source: erp, state: stopped}
            exp_annotations:
              summary: Ingest erp is stopped, and its feed must keep the records meanwhile
              remedy: trailhub status
      - eval_time: 5m
        alertname: TrailhubIngestLag
        exp_alerts:
          - exp_labels: {severity: warning, source: erp}
            exp_annotations:
              summary: The copy erp is 1m 0s behind Oracle
              remedy: trailhub status
      - eval_time: 5m
        alertname: TrailhubSourceLag
        exp_alerts: []
      - eval_time: 5m
        alertname: TrailhubIngestDiverged
        exp_alerts:
          - exp_labels: {severity: warning, source: erp}
            exp_annotations:
              summary: Ingest erp has discarded or skipped changes
              remedy: trailhub discards erp
