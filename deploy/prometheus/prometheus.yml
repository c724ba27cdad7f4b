# Scrapes one cluster. `coordinator` is the host name that the Compose file gives it. The dashboard
# and the alert rules go by the two job names and by the label hornbeam_cluster.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: hornbeam-coordinator
    static_configs:
      - targets: ["coordinator:7421"]
    relabel_configs: &cluster
      - {target_label: hornbeam_cluster, replacement: default}
  # The coordinator lists the workers that were started with --metrics.
  - job_name: hornbeam-worker
    http_sd_configs:
      - url: http://coordinator:7421/workers
        refresh_interval: 5s
    relabel_configs: *cluster
