# Prometheus alert rules for `wellkept serve`, scraped as the job "wellkept".
groups:
  - name: wellkept
    rules:
      - alert: WellkeptDown
        # A scrape's key is checked in the database, so this also fires when that is unreachable.
        expr: up{job="wellkept"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} or its database does not answer."

      - alert: WellkeptErrors
        expr: |
          sum by (instance) (rate(wellkept_requests_total{status=~"5.."}[5m]))
            / sum by (instance) (rate(wellkept_requests_total[5m])) > 0.01
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail. The server's log says why."

      - alert: WellkeptSlowRecall
        expr: |
          histogram_quantile(0.95, sum by (instance, le) (
            rate(wellkept_request_seconds_bucket{route="/v1/recall"}[10m])
          )) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "One recall in twenty takes longer than {{ $value | humanizeDuration }}."

      - alert: WellkeptRefusals
        expr: sum by (instance) (rate(wellkept_requests_total{status=~"401|429"}[10m])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A client has a bad credential, or floods the server.

      - alert: WellkeptVectorsMissing
        expr: wellkept_passages_without_vectors > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Some memories are found by keyword alone. Check the model, and run wellkept reindex.
