# One job each night at 02:30 in Berlin. A night that is missed by more than an hour is skipped.
resource "batchhub_job_schedule" "cleanup" {
  name       = "cleanup"
  account_id = batchhub_account.main.id

  schedule = {
    cron         = "30 2 * * *"
    time_zone    = "Europe/Berlin"
    start_window = "1h"
  }
  keep_jobs = 14

  job = {
    pool_id             = batchhub_pool.workers.id
    max_wall_clock_time = "2h"
    job_manager_task    = { command_line = "sh -c 'echo cleaning up in $AZ_BATCH_JOB_ID'" }
  }
}
