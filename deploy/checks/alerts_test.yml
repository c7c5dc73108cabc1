rule_files: [../alerts.yml]
tests:
  - name: a quiet night with a paused topic
    interval: 1m
    input_series:
      - {series: amends_database_up, values: 1x20}
      - {series: amends_idle_seconds, values: 0+60x20}
      - {series: amends_timer_lag_seconds, values: 0x20}
      - {series: 'amends_oldest_job_seconds{topic="pay"}', values: 0+60x20}
      - {series: 'amends_topic_paused{topic="pay"}', values: 1x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}
  - name: jobs wait and nothing moves
    interval: 1m
    input_series:
      - {series: amends_idle_seconds, values: 0+60x20}
      - {series: amends_timer_lag_seconds, values: 0x20}
      - {series: 'amends_oldest_job_seconds{topic="pay"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: AmendsAllCasesStopped, eval_time: 4m, exp_alerts: []}
      - alertname: AmendsAllCasesStopped
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "Work is due, and no case has moved for five minutes."}
  - name: the last node loses the database
    interval: 1m
    input_series:
      - {series: 'amends_database_up{instance="a"}', values: 1x5 0x10}
      - {series: 'amends_database_up{instance="b"}', values: 0x15}
    alert_rule_test:
      - {alertname: AmendsDown, eval_time: 5m, exp_alerts: []}
      - alertname: AmendsDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "No node is up and reaches the database."}
