# Scrapes one cluster. `coordinator` is the host name that the Compose file gives it.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: hornbeam-coordinator
    static_configs:
      - targets: ["coordinator:7421"]
  # The coordinator lists the workers that were started with --metrics.
  - job_name: hornbeam-worker
    http_sd_configs:
      - url: http://coordinator:7421/workers
        refresh_interval: 5s
