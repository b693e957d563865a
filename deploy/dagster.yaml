# Dagster's settings for a cluster. Copy this file into the DAGSTER_HOME of the coordinator.

storage:
  postgres:
    postgres_url:
      # Dagster shows these settings in its UI, so name the variable and never the password.
      env: DAGSTER_POSTGRES_URL

# A step's raw output would be kept on the machine that ran it, where the UI cannot show it.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

telemetry:
  enabled: false
nux:
  enabled: false
