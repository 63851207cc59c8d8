# Scrapes one secured cluster. Put ca.crt beside this file, and the token from
#   rangekv token create prometheus --role read --out prometheus.token
# For a cluster with no --certs, leave out scheme, tls_config and authorization.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: rangekv
    scheme: https
    tls_config: {ca_file: ca.crt}
    authorization: {credentials_file: prometheus.token}
    static_configs:
      - targets: ["10.0.0.1:7500", "10.0.0.2:7500", "10.0.0.3:7500"]
