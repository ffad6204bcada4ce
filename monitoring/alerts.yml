# Prometheus alert rules for Onceguard's meters. See docs/metrics.md.
# Every node reports the whole store and the whole outbox, so those gauges take max and never sum.
# A gauge that is not known is NaN, the one value that differs from itself.
groups:
  - name: onceguard-calls
    rules:
      - alert: OnceguardResultAbandoned
        expr: sum by (job) (increase(onceguard_results_abandoned_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "An operation succeeded and will never be recorded, so a retry may run it again."
          description: "Reconcile by the record id in the ERROR line."
      - alert: OnceguardReservationLost
        expr: sum by (job) (increase(onceguard_reservations_lost_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "An operation ran while another owner took its key, or its record vanished."
          description: "Check for a double effect. Look for a pause, an outage or an eviction, or lengthen the lease."
      - alert: OnceguardResultDropped
        expr: sum by (job) (increase(onceguard_calls_seconds_count{outcome="result_dropped"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A result was not kept, so its retries get 410."
          description: "Raise maxResultBytes or the store's limit, or repair the codec."
      - alert: OnceguardStoreFailing
        expr: >-
          sum by (job) (rate(onceguard_calls_seconds_count{outcome=~"store_unavailable|unrecorded"}[2m]))
          > 0.01 * sum by (job) (rate(onceguard_calls_seconds_count[2m]))
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "The store fails over 1% of calls."
          description: "Restore it before you restart the application, since unrecorded results live in its memory."
      - alert: OnceguardResultsPending
        expr: max by (job, instance) (onceguard_results_pending) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} holds {{ $value }} results that the store has not taken."
          description: "Restore the store, and do not restart this instance until they are gone."
      - alert: OnceguardResultsUnavailable
        expr: >-
          sum by (job) (increase(onceguard_calls_seconds_count{outcome="result_unavailable"}[15m]))
          > 5 + 0.01 * sum by (job) (increase(onceguard_calls_seconds_count[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of calls are retries that get 410."
          description: "After a deployment, check that the codec reads older results."
      - alert: OnceguardMismatches
        expr: >-
          sum by (job) (increase(onceguard_calls_seconds_count{outcome="mismatch"}[15m]))
          > 5 + 0.01 * sum by (job) (increase(onceguard_calls_seconds_count[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of calls reuse a key with another payload."
          description: "Find the client by the event's scope, or check whether the fingerprint has changed."
  - name: onceguard-unfinished
    rules:
      - alert: OnceguardWorkStuck
        expr: max by (job, stage) (onceguard_unfinished_oldest_seconds{stage=~"stalled|half_done"}) > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Work that began {{ $value | humanizeDuration }} ago is {{ $labels.stage }}, and no retry has finished it."
          description: "List it with /actuator/onceguard?stage={{ $labels.stage }}, or guard.unfinished. Send its request again, or finish it by hand and resolve it, before it expires."
      - alert: OnceguardFailureNotRetried
        expr: max by (job) (onceguard_unfinished_oldest_seconds{stage="failed"}) > 3600
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "An operation that began {{ $value | humanizeDuration }} ago failed with no step on record, and no retry has finished it."
          description: "If it failed by a timeout, ask its provider whether the call went through."
      - alert: OnceguardWorkExpired
        expr: sum by (job, stage) (increase(onceguard_unfinished_expired_total{stage=~"stalled|half_done"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Work expired while it was {{ $labels.stage }}, and its key now counts as new."
          description: "Reconcile by the record id in the line that says \"expired unfinished\"."
      - alert: OnceguardUnfinishedUnknown
        expr: count by (job, instance) (onceguard_unfinished != onceguard_unfinished)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot count unfinished work, so stuck work may raise no alert."
          description: "Its log, or that of the node that counted, says why."
  - name: onceguard-outbox
    rules:
      - alert: OnceguardOutboxLagging
        expr: max by (job) (onceguard_outbox_lag_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "An entry of the outbox has been due for {{ $value | humanizeDuration }}."
          description: "Check that some node has started the outbox, has a handler of that name, and has threads to spare."
      - alert: OnceguardOutboxNotDraining
        expr: max by (job) (onceguard_outbox_waiting) > 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Over 1,000 entries have been waiting in the outbox for half an hour."
          description: "Look in the log for a handler that keeps failing, or add threads."
      - alert: OnceguardOutboxParked
        expr: max by (job) (onceguard_outbox_parked) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} entries of the outbox are parked, and will not run by themselves."
          description: "Repair the cause, and then retry or drop each."
      - alert: OnceguardOutboxUnknown
        expr: count by (job, instance) (onceguard_outbox_parked != onceguard_outbox_parked)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read the outbox."
          description: "Check its database and its table."
