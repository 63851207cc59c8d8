# Alerts for rangekv, which docs/monitoring.md explains. Each cluster must be one
# scrape job, with a name that starts with "rangekv".
groups:
  - name: rangekv
    rules:
      - alert: RangekvNodeDown
        expr: up{job=~"rangekv.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Start it again; its replicas are restored elsewhere after node.dead_after."

      - alert: RangekvNodeNotReady
        expr: rangekv_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} runs, but cannot serve all its ranges. Its /readyz says why."

      - alert: RangekvUnavailable
        # Only the leader of the system range has rangekv_unmet_constraints.
        expr: group by (job) (up{job=~"rangekv.*"}) unless on (job) rangekv_unmet_constraints
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node of {{ $labels.job }} leads the system range, so nothing can be written. Bring a majority of the nodes back."

      - alert: RangekvReplicasLost
        expr: max by (job) (rangekv_ranges_short_of_replicas) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} ranges of {{ $labels.job }} lack a replica, and have not been repaired. Run 'rangekv status'."

      - alert: RangekvPlacementUnmet
        expr: max by (job) (rangekv_unmet_constraints) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} ranges of {{ $labels.job }} cannot be placed as the settings ask. 'rangekv status' says why."

      - alert: RangekvHotKey
        expr: sum by (job) (rangekv_hot_keys) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A key of {{ $labels.job }} takes most of a node's share of the work. 'rangekv hot' names it."

      - alert: RangekvLoadSkew
        # Processor time counts what followers do. Requests would not, and a small
        # cluster sends them all to one node on purpose.
        expr: |
          rate(process_cpu_seconds_total[5m]) / rangekv_weight
            / on (job) group_left avg by (job) (rate(process_cpu_seconds_total[5m]) / rangekv_weight) > 1.75
          and rate(process_cpu_seconds_total[5m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does {{ $value | printf \"%.1f\" }} times its share of the work. Run 'rangekv hot --by-prefix /' and 'rangekv plan'."

      - alert: RangekvDataSkew
        expr: |
          rangekv_live_bytes / rangekv_weight
            / on (job) group_left avg by (job) (rangekv_live_bytes / rangekv_weight) > 1.5
          and rangekv_live_bytes > 2^30
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds {{ $value | printf \"%.1f\" }} times its share of the data. Run 'rangekv nodes' and 'rangekv plan'."

      - alert: RangekvDiskLow
        expr: |
          rangekv_disk_free_bytes
          and (rangekv_disk_free_bytes / rangekv_disk_capacity_bytes < 0.15 or rangekv_disk_filling == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of disk left. Add a node, or delete keys."

      - alert: RangekvDiskFull
        expr: rangekv_disk_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} is so full that its ranges refuse puts. Add a node, or delete keys and lower history."

      - alert: RangekvChangeStuck
        expr: rangekv_oldest_change_seconds > 15 * 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A split, merge or move led by {{ $labels.instance }} has run for {{ $value | humanizeDuration }}. 'rangekv status' shows its phase."

      - alert: RangekvOverloaded
        expr: rate(rangekv_overload_refusals_total[2m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing requests for want of memory. Raise --memory, or add a node."

      - alert: RangekvCertificateExpiring
        expr: rangekv_certificate_expiry_timestamp_seconds - time() < 30 * 24 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.certificate }} certificate of {{ $labels.instance }} runs out in {{ $value | humanizeDuration }}. Renew it with 'rangekv certs'."
