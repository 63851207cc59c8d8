# For 'promtool test rules'. Each alert is shown quiet, and then firing beside a
# node or a cluster for which it must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a node that stays down, one that restarts, and another program
    interval: 1m
    input_series:
      - {series: 'up{job="rangekv", instance="a"}', values: 1 1 0x5}
      - {series: 'up{job="rangekv", instance="b"}', values: 1 1 0 1x4}
      - {series: 'up{job="other", instance="c"}', values: 0x7}
    alert_rule_test:
      - {alertname: RangekvNodeDown, eval_time: 3m}
      - alertname: RangekvNodeDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, job: rangekv, instance: a}
            exp_annotations:
              summary: a does not answer. Start it again; its replicas are restored elsewhere after node.dead_after.

  - name: a node that never catches up, and one that does
    interval: 1m
    input_series:
      - {series: 'rangekv_ready{job="rangekv", instance="a"}', values: 0x6}
      - {series: 'rangekv_ready{job="rangekv", instance="b"}', values: 0x3 1x3}
    alert_rule_test:
      - {alertname: RangekvNodeNotReady, eval_time: 4m}
      - alertname: RangekvNodeNotReady
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: rangekv, instance: a}
            exp_annotations:
              summary: a runs, but cannot serve all its ranges. Its /readyz says why.

  - name: the system range changes leaders, and then has none
    interval: 1m
    input_series:
      - {series: 'up{job="rangekv", instance="a"}', values: 1x9}
      - {series: 'rangekv_unmet_constraints{job="rangekv", instance="a"}', values: 0 0 stale}
      - {series: 'rangekv_unmet_constraints{job="rangekv", instance="b"}', values: _ _ _ 0 0 0 stale}
      - {series: 'up{job="rangekv-east", instance="c"}', values: 1x9}
      - {series: 'rangekv_unmet_constraints{job="rangekv-east", instance="c"}', values: 0x9}
    alert_rule_test:
      - {alertname: RangekvUnavailable, eval_time: 2m}
      - {alertname: RangekvUnavailable, eval_time: 5m}
      - alertname: RangekvUnavailable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: rangekv}
            exp_annotations:
              summary: No node of rangekv leads the system range, so nothing can be written. Bring a majority of the nodes back.

  - name: replicas stay lost across a change of leader, and elsewhere are restored
    interval: 1m
    input_series:
      - {series: 'rangekv_ranges_short_of_replicas{job="rangekv", instance="a"}', values: 4x4 stale}
      - {series: 'rangekv_ranges_short_of_replicas{job="rangekv", instance="b"}', values: _x5 4x9}
      - {series: 'rangekv_ranges_short_of_replicas{job="rangekv-east", instance="c"}', values: 8-1x8 0x5}
    alert_rule_test:
      - {alertname: RangekvReplicasLost, eval_time: 9m}
      - alertname: RangekvReplicasLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: rangekv}
            exp_annotations:
              summary: 4 ranges of rangekv lack a replica, and have not been repaired. Run 'rangekv status'.

  - name: a placement that cannot be met
    interval: 1m
    input_series:
      - {series: 'rangekv_unmet_constraints{job="rangekv", instance="a"}', values: 2x20}
      - {series: 'rangekv_unmet_constraints{job="rangekv-east", instance="c"}', values: 0x20}
    alert_rule_test:
      - {alertname: RangekvPlacementUnmet, eval_time: 14m}
      - alertname: RangekvPlacementUnmet
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: rangekv}
            exp_annotations:
              summary: 2 ranges of rangekv cannot be placed as the settings ask. 'rangekv status' says why.

  - name: a hot key that changes leaders, and one that cools
    interval: 1m
    input_series:
      - {series: 'rangekv_hot_keys{job="rangekv", instance="a"}', values: 1x4 0x9}
      - {series: 'rangekv_hot_keys{job="rangekv", instance="b"}', values: 0x4 1x9}
      - {series: 'rangekv_hot_keys{job="rangekv-east", instance="c"}', values: 1x7 0x6}
    alert_rule_test:
      - {alertname: RangekvHotKey, eval_time: 9m}
      - alertname: RangekvHotKey
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: rangekv}
            exp_annotations:
              summary: A key of rangekv takes most of a node's share of the work. 'rangekv hot' names it.

  - name: uneven work, which is no fault on a heavier node or in an idle cluster
    interval: 1m
    input_series:
      - {series: 'process_cpu_seconds_total{job="rangekv", instance="a"}', values: 0+240x30}
      - {series: 'process_cpu_seconds_total{job="rangekv", instance="b"}', values: 0+60x30}
      - {series: 'process_cpu_seconds_total{job="rangekv", instance="c"}', values: 0+240x30}
      - {series: 'rangekv_weight{job="rangekv", instance="a"}', values: 1x30}
      - {series: 'rangekv_weight{job="rangekv", instance="b"}', values: 1x30}
      - {series: 'rangekv_weight{job="rangekv", instance="c"}', values: 4x30}
      - {series: 'process_cpu_seconds_total{job="rangekv-idle", instance="d"}', values: 0+20x30}
      - {series: 'process_cpu_seconds_total{job="rangekv-idle", instance="e"}', values: 0+1x30}
      - {series: 'rangekv_weight{job="rangekv-idle", instance="d"}', values: 1x30}
      - {series: 'rangekv_weight{job="rangekv-idle", instance="e"}', values: 1x30}
    alert_rule_test:
      - {alertname: RangekvLoadSkew, eval_time: 14m}
      - alertname: RangekvLoadSkew
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: rangekv, instance: a}
            exp_annotations:
              summary: a does 2.0 times its share of the work. Run 'rangekv hot --by-prefix /' and 'rangekv plan'.

  - name: uneven data, which is no fault on a heavier node or in a small cluster
    interval: 1m
    input_series:
      - {series: 'rangekv_live_bytes{job="rangekv", instance="a"}', values: 8000000000x70}
      - {series: 'rangekv_live_bytes{job="rangekv", instance="b"}', values: 2000000000x70}
      - {series: 'rangekv_live_bytes{job="rangekv", instance="c"}', values: 8000000000x70}
      - {series: 'rangekv_weight{job="rangekv", instance="a"}', values: 1x70}
      - {series: 'rangekv_weight{job="rangekv", instance="b"}', values: 1x70}
      - {series: 'rangekv_weight{job="rangekv", instance="c"}', values: 4x70}
      - {series: 'rangekv_live_bytes{job="rangekv-small", instance="d"}', values: 200000000x70}
      - {series: 'rangekv_live_bytes{job="rangekv-small", instance="e"}', values: 0x70}
      - {series: 'rangekv_weight{job="rangekv-small", instance="d"}', values: 1x70}
      - {series: 'rangekv_weight{job="rangekv-small", instance="e"}', values: 1x70}
    alert_rule_test:
      - {alertname: RangekvDataSkew, eval_time: 59m}
      - alertname: RangekvDataSkew
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, job: rangekv, instance: a}
            exp_annotations:
              summary: a holds 2.0 times its share of the data. Run 'rangekv nodes' and 'rangekv plan'.

  - name: a large disk with a tenth left, a small one within its reserve, and one with room
    interval: 1m
    input_series:
      - {series: 'rangekv_disk_free_bytes{job="rangekv", instance="a"}', values: 10737418240x6}
      - {series: 'rangekv_disk_capacity_bytes{job="rangekv", instance="a"}', values: 107374182400x6}
      - {series: 'rangekv_disk_filling{job="rangekv", instance="a"}', values: 0x6}
      - {series: 'rangekv_disk_free_bytes{job="rangekv", instance="b"}', values: 209715200x6}
      - {series: 'rangekv_disk_capacity_bytes{job="rangekv", instance="b"}', values: 1073741824x6}
      - {series: 'rangekv_disk_filling{job="rangekv", instance="b"}', values: 1x6}
      - {series: 'rangekv_disk_free_bytes{job="rangekv", instance="c"}', values: 21474836480x6}
      - {series: 'rangekv_disk_capacity_bytes{job="rangekv", instance="c"}', values: 107374182400x6}
      - {series: 'rangekv_disk_filling{job="rangekv", instance="c"}', values: 0x6}
    alert_rule_test:
      - {alertname: RangekvDiskLow, eval_time: 4m}
      - alertname: RangekvDiskLow
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: rangekv, instance: a}
            exp_annotations:
              summary: a has 10GiB of disk left. Add a node, or delete keys.
          - exp_labels: {severity: warning, job: rangekv, instance: b}
            exp_annotations:
              summary: b has 200MiB of disk left. Add a node, or delete keys.

  - name: a disk that fills
    interval: 1m
    input_series:
      - {series: 'rangekv_disk_full{job="rangekv", instance="a"}', values: 0 0 1 1}
      - {series: 'rangekv_disk_full{job="rangekv", instance="b"}', values: 0x3}
    alert_rule_test:
      - {alertname: RangekvDiskFull, eval_time: 1m}
      - alertname: RangekvDiskFull
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: rangekv, instance: a}
            exp_annotations:
              summary: The disk of a is so full that its ranges refuse puts. Add a node, or delete keys and lower history.

  - name: one change that does not end, and many that do
    interval: 1m
    input_series:
      - {series: 'rangekv_oldest_change_seconds{job="rangekv", instance="a"}', values: 0+60x20}
      - {series: 'rangekv_oldest_change_seconds{job="rangekv", instance="b"}', values: 0+60x6 0+60x6 0+60x6}
    alert_rule_test:
      - {alertname: RangekvChangeStuck, eval_time: 15m}
      - alertname: RangekvChangeStuck
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, job: rangekv, instance: a}
            exp_annotations:
              summary: A split, merge or move led by a has run for 17m 0s. 'rangekv status' shows its phase.

  - name: refusals that go on, and a burst of them
    interval: 30s
    input_series:
      - {series: 'rangekv_overload_refusals_total{job="rangekv", instance="a"}', values: 0+50x30}
      - {series: 'rangekv_overload_refusals_total{job="rangekv", instance="b"}', values: 0 9000x29}
    alert_rule_test:
      - {alertname: RangekvOverloaded, eval_time: 9m}
      - alertname: RangekvOverloaded
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: rangekv, instance: a}
            exp_annotations:
              summary: a keeps refusing requests for want of memory. Raise --memory, or add a node.

  - name: a node's certificate comes within thirty days of its end, and its CA's does not
    interval: 1m
    input_series:
      - {series: 'rangekv_certificate_expiry_timestamp_seconds{job="rangekv", instance="a", certificate="node"}', values: 2592600x20}
      - {series: 'rangekv_certificate_expiry_timestamp_seconds{job="rangekv", instance="a", certificate="ca"}', values: 300000000x20}
    alert_rule_test:
      - {alertname: RangekvCertificateExpiring, eval_time: 10m}
      - alertname: RangekvCertificateExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: rangekv, instance: a, certificate: node}
            exp_annotations:
              summary: The node certificate of a runs out in 29d 23h 50m 0s. Renew it with 'rangekv certs'.
