# Run with: promtool test rules monitoring/alerts-test.yml
rule_files: [alerts.yml]
tests:
  - name: Running work, fresh failures and a few mismatches raise nothing
    interval: 1m
    input_series:
      - {series: 'onceguard_unfinished_oldest_seconds{job="shop", instance="a", stage="running"}', values: '3000+60x20'}
      - {series: 'onceguard_unfinished{job="shop", stage="running"}', values: '500x20'}
      - {series: 'onceguard_unfinished_oldest_seconds{job="shop", instance="a", stage="stalled"}', values: '120x20'}
      - {series: 'onceguard_unfinished_oldest_seconds{job="shop", instance="a", stage="half_done"}', values: '120x20'}
      - {series: 'onceguard_unfinished_oldest_seconds{job="shop", instance="a", stage="failed"}', values: '1000x20'}
      - {series: 'onceguard_unfinished_expired_total{job="shop", stage="failed"}', values: '0+1x20'}
      - {series: 'onceguard_calls_seconds_count{job="shop", outcome="executed"}', values: '0+1000x20'}
      - {series: 'onceguard_calls_seconds_count{job="shop", outcome="mismatch"}', values: '0+2x20'}
      - {series: 'onceguard_calls_seconds_count{job="shop", outcome="store_unavailable"}', values: '0x17 1 1 1'}
      - {series: 'onceguard_results_pending{job="shop"}', values: '0x19 3'}
      - {series: 'onceguard_outbox_lag_seconds{job="shop"}', values: '1x20'}
      - {series: 'onceguard_outbox_parked{job="shop"}', values: '0x20'}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []
  - name: A node that cannot count is named, and hides nothing that another sees
    interval: 1m
    input_series:
      - {series: 'onceguard_unfinished_oldest_seconds{job="shop", instance="a", stage="half_done"}', values: '1000+60x20'}
      - {series: 'onceguard_unfinished_oldest_seconds{job="shop", instance="b", stage="half_done"}', values: 'NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN'}
      - {series: 'onceguard_unfinished{job="shop", instance="b", stage="half_done"}', values: 'NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN'}
      - {series: 'onceguard_outbox_parked{job="shop", instance="b"}', values: 'NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN'}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="OnceguardWorkStuck"}', value: 1}
          - {labels: '{alertname="OnceguardUnfinishedUnknown"}', value: 1}
          - {labels: '{alertname="OnceguardOutboxUnknown"}', value: 1}
  - name: One event is enough
    interval: 1m
    input_series:
      - {series: 'onceguard_results_abandoned_total{job="shop"}', values: '0x15 1x4'}
      - {series: 'onceguard_reservations_lost_total{job="shop"}', values: '0x15 1x4'}
      - {series: 'onceguard_calls_seconds_count{job="shop", outcome="result_dropped"}', values: '0x15 1x4'}
      - {series: 'onceguard_unfinished_expired_total{job="shop", stage="stalled"}', values: '0x15 1x4'}
      - {series: 'onceguard_outbox_parked{job="shop"}', values: '0x15 1x4'}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="OnceguardResultAbandoned"}', value: 1}
          - {labels: '{alertname="OnceguardReservationLost"}', value: 1}
          - {labels: '{alertname="OnceguardResultDropped"}', value: 1}
          - {labels: '{alertname="OnceguardWorkExpired"}', value: 1}
          - {labels: '{alertname="OnceguardOutboxParked"}', value: 1}
  - name: Trouble that lasts
    interval: 1m
    input_series:
      - {series: 'onceguard_calls_seconds_count{job="shop", outcome="executed"}', values: '0+100x40'}
      - {series: 'onceguard_calls_seconds_count{job="shop", outcome="unrecorded"}', values: '0+10x40'}
      - {series: 'onceguard_calls_seconds_count{job="shop", outcome="result_unavailable"}', values: '0+10x40'}
      - {series: 'onceguard_calls_seconds_count{job="shop", outcome="mismatch"}', values: '0+10x40'}
      - {series: 'onceguard_results_pending{job="shop"}', values: '4x40'}
      - {series: 'onceguard_unfinished_oldest_seconds{job="shop", instance="a", stage="failed"}', values: '4000x40'}
      - {series: 'onceguard_outbox_lag_seconds{job="shop"}', values: '400x40'}
      - {series: 'onceguard_outbox_waiting{job="shop"}', values: '2000x40'}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="OnceguardStoreFailing"}', value: 1}
          - {labels: '{alertname="OnceguardResultsUnavailable"}', value: 1}
          - {labels: '{alertname="OnceguardMismatches"}', value: 1}
          - {labels: '{alertname="OnceguardResultsPending"}', value: 1}
          - {labels: '{alertname="OnceguardFailureNotRetried"}', value: 1}
          - {labels: '{alertname="OnceguardOutboxLagging"}', value: 1}
          - {labels: '{alertname="OnceguardOutboxNotDraining"}', value: 1}
