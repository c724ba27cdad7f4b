# For `promtool test rules`. In each test, cluster `a` has the fault and `b` comes close to it.
rule_files:
  - ../../deploy/prometheus/alerts.yml

tests:
  - name: a coordinator that is down or gone, but not one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="hornbeam-coordinator",hornbeam_cluster="a"}', values: 1 1 0x100}
      - {series: 'up{job="hornbeam-coordinator",hornbeam_cluster="gone"}', values: 1 1 stale}
      - {series: 'up{job="hornbeam-coordinator",hornbeam_cluster="b"}', values: 1 1 1 1 0 0 1x100}
      - {series: 'up{job="hornbeam-worker",hornbeam_cluster="b"}', values: 0x100}
    alert_rule_test:
      - {eval_time: 3m, alertname: HornbeamCoordinatorDown}
      - eval_time: 5m
        alertname: HornbeamCoordinatorDown
        exp_alerts:
          - &down
            exp_labels: {severity: critical, hornbeam_cluster: a}
            exp_annotations: &down_text
              summary: The coordinator does not answer. Its jobs go on once it is restarted.
          - exp_labels: {severity: critical, hornbeam_cluster: gone}
            exp_annotations: *down_text
      - {eval_time: 90m, alertname: HornbeamCoordinatorDown, exp_alerts: [*down]}

  - name: a job that waits is not also stalled, and a slow one is neither
    interval: 1m
    input_series:
      - {series: 'hornbeam_job_waiting{hornbeam_cluster="a",job_id="waits"}', values: 1x40}
      - {series: 'hornbeam_job_progress_ratio{hornbeam_cluster="a",job_id="waits"}', values: 0x40}
      - {series: 'hornbeam_job_waiting{hornbeam_cluster="a",job_id="stuck"}', values: 0x40}
      - series: 'hornbeam_job_progress_ratio{hornbeam_cluster="a",job_id="stuck"}'
        values: 0+0.1x4 0.4x35
      - {series: 'hornbeam_job_waiting{hornbeam_cluster="b",job_id="slow"}', values: 1 1 1 0x40}
      - series: 'hornbeam_job_progress_ratio{hornbeam_cluster="b",job_id="slow"}'
        values: 0x12 0.1x24 0.2x10
    alert_rule_test:
      - {eval_time: 4m, alertname: HornbeamJobWaiting}
      - eval_time: 6m
        alertname: HornbeamJobWaiting
        exp_alerts:
          - exp_labels: {severity: warning, hornbeam_cluster: a, job_id: waits}
            exp_annotations:
              summary: No worker suits job waits. `hornbeam jobs list` says why.
      - {eval_time: 30m, alertname: HornbeamJobStalled}
      - eval_time: 36m
        alertname: HornbeamJobStalled
        exp_alerts:
          - exp_labels: {severity: warning, hornbeam_cluster: a, job_id: stuck}
            exp_annotations:
              summary: Job stuck has workers but makes no progress.

  - name: a failed job, but not a cancelled one or a counter that a restart resets
    interval: 1m
    input_series:
      - {series: 'hornbeam_jobs_total{hornbeam_cluster="a",state="failed"}', values: 0 0 1x30}
      - {series: 'hornbeam_jobs_total{hornbeam_cluster="b",state="failed"}', values: 4 4 0x30}
      - {series: 'hornbeam_jobs_total{hornbeam_cluster="b",state="cancelled"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 5m
        alertname: HornbeamJobFailed
        exp_alerts:
          - exp_labels: {severity: warning, hornbeam_cluster: a}
            exp_annotations:
              summary: A job has failed. `hornbeam jobs list` says why.
      - {eval_time: 20m, alertname: HornbeamJobFailed}

  - name: an old checkpoint matters only while there is new work to lose
    interval: 1m
    input_series:
      - series: 'hornbeam_job_checkpoint_age_seconds{hornbeam_cluster="a",job_id="moves"}'
        values: 0+60x40
      - series: 'hornbeam_job_progress_ratio{hornbeam_cluster="a",job_id="moves"}'
        values: 0+0.01x40
      - series: 'hornbeam_job_checkpoint_age_seconds{hornbeam_cluster="b",job_id="waits"}'
        values: 0+60x40
      - {series: 'hornbeam_job_progress_ratio{hornbeam_cluster="b",job_id="waits"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 30m, alertname: HornbeamCheckpointOld}
      - eval_time: 38m
        alertname: HornbeamCheckpointOld
        exp_alerts:
          - exp_labels: {severity: warning, hornbeam_cluster: a, job_id: moves}
            exp_annotations:
              summary: Job moves is moving, but has saved nothing for 30 minutes.

  - name: several lost workers, but not one
    interval: 1m
    input_series:
      - {series: 'hornbeam_workers_lost_total{hornbeam_cluster="a"}', values: 0x9 1 2 3x10}
      - {series: 'hornbeam_workers_lost_total{hornbeam_cluster="b"}', values: 7x9 8x12}
    alert_rule_test:
      - eval_time: 20m
        alertname: HornbeamWorkersLost
        exp_alerts:
          - exp_labels: {severity: warning, hornbeam_cluster: a}
            exp_annotations:
              summary: Workers keep dying. Look for memory limits and preemption.

  - name: failing tasks, but not a few, and not an idle cluster
    interval: 1m
    input_series:
      - {series: 'hornbeam_tasks_total{hornbeam_cluster="a",outcome="failed"}', values: 0+10x20}
      - {series: 'hornbeam_tasks_total{hornbeam_cluster="a",outcome="succeeded"}', values: 0+90x20}
      - {series: 'hornbeam_tasks_total{hornbeam_cluster="b",outcome="failed"}', values: 0+4x20}
      - {series: 'hornbeam_tasks_total{hornbeam_cluster="b",outcome="succeeded"}', values: 0+96x20}
      - {series: 'hornbeam_tasks_total{hornbeam_cluster="idle",outcome="failed"}', values: 5x20}
    alert_rule_test:
      - {eval_time: 8m, alertname: HornbeamTasksFailing}
      - eval_time: 15m
        alertname: HornbeamTasksFailing
        exp_alerts:
          - exp_labels: {severity: warning, hornbeam_cluster: a}
            exp_annotations:
              summary: Over 5% of tasks fail. The coordinator's log has the errors.

  - name: a slow worker, but not a small one, an idle one or another cluster's
    interval: 1m
    input_series:
      - {series: 'hornbeam_worker_busy_seconds_total{hornbeam_cluster="a",worker="big"}', values: 0+480x30}
      - {series: 'hornbeam_worker_tasks_total{hornbeam_cluster="a",worker="big"}', values: 0+800x30}
      - {series: 'hornbeam_worker_busy_seconds_total{hornbeam_cluster="a",worker="small"}', values: 0+60x30}
      - {series: 'hornbeam_worker_tasks_total{hornbeam_cluster="a",worker="small"}', values: 0+100x30}
      - {series: 'hornbeam_worker_busy_seconds_total{hornbeam_cluster="a",worker="slow"}', values: 0+60x30}
      - {series: 'hornbeam_worker_tasks_total{hornbeam_cluster="a",worker="slow"}', values: 0+20x30}
      - {series: 'hornbeam_worker_busy_seconds_total{hornbeam_cluster="a",worker="idle"}', values: 0x30}
      - {series: 'hornbeam_worker_tasks_total{hornbeam_cluster="a",worker="idle"}', values: 0x30}
      - {series: 'hornbeam_worker_busy_seconds_total{hornbeam_cluster="b",worker="other"}', values: 0+60x30}
      - {series: 'hornbeam_worker_tasks_total{hornbeam_cluster="b",worker="other"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: HornbeamWorkerSlow}
      - eval_time: 20m
        alertname: HornbeamWorkerSlow
        exp_alerts:
          - exp_labels: {severity: info, hornbeam_cluster: a, worker: slow}
            exp_annotations:
              summary: Tasks on slow take over three times as long as on the median worker.

  - name: a state folder near its quota, but not one with no quota
    interval: 1m
    input_series:
      - {series: 'hornbeam_state_bytes{hornbeam_cluster="a"}', values: 81x10}
      - {series: 'hornbeam_state_quota_bytes{hornbeam_cluster="a"}', values: 100x10}
      - {series: 'hornbeam_state_bytes{hornbeam_cluster="b"}', values: 81x10}
      - {series: 'hornbeam_state_quota_bytes{hornbeam_cluster="b"}', values: 0x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: HornbeamStateFolderFilling
        exp_alerts:
          - exp_labels: {severity: warning, hornbeam_cluster: a}
            exp_annotations:
              summary: The state folder holds over 80% of its quota. `hornbeam jobs delete` frees room.
