# Prometheus rules for a scrape job named "throng". docs/operations.md says what to do about each.
groups:
  - name: throng
    rules:
      - alert: ThrongNodeDown
        expr: up{job="throng"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not respond"}

      - alert: ThrongServingStaleReads
        expr: throng_journal_lag_seconds > 10
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot reach the {{ $labels.domain }} database"}

      - alert: ThrongWritesFailing
        expr: sum by (instance) (rate(throng_errors_total{code=~"unavailable|outcome_unknown"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot commit: check the database, its disk and its standbys"}

      - alert: ThrongInternalErrors
        expr: sum by (instance) (rate(throng_errors_total{code="internal"}[5m])) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} responded with 500; its log has the cause"}

      - alert: ThrongOverloaded
        expr: sum by (instance) (rate(throng_errors_total{code="overloaded"}[2m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is rejecting requests"}

      - alert: ThrongSlowTimelines
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(throng_request_seconds_bucket{route="GET /v1/users/{user}/timeline"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "1% of timelines on {{ $labels.instance }} take over 250 ms"}

      - alert: ThrongReplicasUnused
        expr: rate(throng_replica_fallbacks_total[5m]) > rate(throng_replica_loads_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} sends most {{ $labels.domain }} loads to the primary: its replicas are down or lagging"}

      - alert: ThrongReloaded
        expr: increase(throng_journal_resets_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cleared its {{ $labels.domain }} caches: a restore, a failover that lost writes, or lag beyond the journal retention"}
