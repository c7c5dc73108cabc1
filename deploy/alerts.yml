# Every node reports the same figures from the database, so the rules take their maximum.
groups:
  - name: amends
    rules:
      - alert: AmendsAllCasesStopped
        # A quiet night is not a stop: something must be waiting for a machine.
        expr: |
          max(amends_idle_seconds) > 300 and (
            max(amends_timer_lag_seconds) > 300
            or max(amends_oldest_job_seconds unless on (topic) amends_topic_paused) > 300
          )
        for: 1m
        labels: {severity: page}
        annotations: {summary: "Work is due, and no case has moved for five minutes."}
      - alert: AmendsDown
        expr: absent(amends_database_up == 1)
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No node is up and reaches the database."}
      - alert: AmendsSchedulerSilent
        expr: max(amends_scheduler_silent_seconds) > 120
        for: 1m
        labels: {severity: page}
        annotations: {summary: "No node does the background work."}
      - alert: AmendsTimersLate
        expr: max(amends_timer_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Timers fire more than a minute late."}
      - alert: AmendsJobsNotTaken
        expr: max by (topic) (amends_oldest_job_seconds unless on (topic) amends_topic_paused) > 600
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "A job of {{ $labels.topic }} has waited for ten minutes."}
      - alert: AmendsIncidents
        expr: max by (process) (amends_incidents_open) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Cases of {{ $labels.process }} wait for a person."}
      - alert: AmendsUndoStalled
        expr: |
          max by (process) (min_over_time(amends_undo_steps_left[1h])) > 0
          and max by (process) (changes(amends_undo_steps_left[1h])) == 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "No undo of {{ $labels.process }} has moved for an hour."}
      - alert: AmendsBrokenCases
        expr: max(amends_broken_cases) > 0
        labels: {severity: warning}
        annotations: {summary: "A case cannot be run or saved. The log names it."}
      - alert: AmendsCasesOnHold
        expr: max(amends_cases_on_hold) > 0
        labels: {severity: warning}
        annotations: {summary: "The database was restored or copied, and jobs are held."}
      - alert: AmendsHandlersHang
        expr: max by (topic) (amends_abandoned_threads) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Handlers of {{ $labels.topic }} do not return."}
      - alert: AmendsSlowCommits
        expr: |
          histogram_quantile(0.99,
            sum by (le) (rate(amends_command_latency_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Commands take more than a second."}
      - alert: AmendsDeadLetters
        expr: max by (webhook) (amends_dead_letters) > 0
        labels: {severity: warning}
        annotations: {summary: "The webhook {{ $labels.webhook }} has dead letters."}
      - alert: AmendsBrokerDown
        expr: min by (connection) (amends_broker_up) == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "A node cannot use the broker for {{ $labels.connection }}."}
      - alert: AmendsBrokerDeadLetters
        expr: max by (source) (amends_broker_dead_letters) > 0
        labels: {severity: warning}
        annotations: {summary: "Messages from {{ $labels.source }} could not be taken."}
