# docs/monitoring.md describes each alert. tests/deploy/alerts_test.yml tests them.
groups:
  - name: hornbeam
    rules:
      # Under Kubernetes a target whose pod is gone does not go down: it vanishes.
      - alert: HornbeamCoordinatorDown
        expr: |
          count by (hornbeam_cluster) (last_over_time(up{job="hornbeam-coordinator"}[1h]))
            unless count by (hornbeam_cluster) (up{job="hornbeam-coordinator"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The coordinator does not answer. Its jobs go on once it is restarted.

      - alert: HornbeamJobWaiting
        expr: max by (hornbeam_cluster, job_id) (hornbeam_job_waiting) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No worker suits job {{ $labels.job_id }}. `hornbeam jobs list` says why.

      - alert: HornbeamJobStalled
        expr: |
          max by (hornbeam_cluster, job_id) (
            changes(hornbeam_job_progress_ratio[15m]) == 0 and hornbeam_job_waiting == 0
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.job_id }} has workers but makes no progress.

      - alert: HornbeamJobFailed
        expr: sum by (hornbeam_cluster) (increase(hornbeam_jobs_total{state="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A job has failed. `hornbeam jobs list` says why.

      - alert: HornbeamCheckpointOld
        expr: |
          max by (hornbeam_cluster, job_id) (
            hornbeam_job_checkpoint_age_seconds > 1800 and changes(hornbeam_job_progress_ratio[15m]) > 0
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.job_id }} is moving, but has saved nothing for 30 minutes.

      - alert: HornbeamWorkersLost
        expr: sum by (hornbeam_cluster) (increase(hornbeam_workers_lost_total[15m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Workers keep dying. Look for memory limits and preemption.

      - alert: HornbeamTasksFailing
        expr: |
          sum by (hornbeam_cluster) (rate(hornbeam_tasks_total{outcome="failed"}[5m]))
            / sum by (hornbeam_cluster) (rate(hornbeam_tasks_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of tasks fail. The coordinator's log has the errors.

      - record: worker:hornbeam_thread_seconds_per_task:rate10m
        expr: |
          sum by (hornbeam_cluster, worker) (rate(hornbeam_worker_busy_seconds_total[10m]))
            / (sum by (hornbeam_cluster, worker) (rate(hornbeam_worker_tasks_total[10m])) > 0)

      - alert: HornbeamWorkerSlow
        expr: |
          worker:hornbeam_thread_seconds_per_task:rate10m > on (hornbeam_cluster) group_left ()
            3 * quantile by (hornbeam_cluster) (0.5, worker:hornbeam_thread_seconds_per_task:rate10m)
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Tasks on {{ $labels.worker }} take over three times as long as on the median worker.

      - alert: HornbeamStateFolderFilling
        expr: max by (hornbeam_cluster) (hornbeam_state_bytes / (hornbeam_state_quota_bytes > 0)) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The state folder holds over 80% of its quota. `hornbeam jobs delete` frees room.
