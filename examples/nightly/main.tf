# Counts the words of every text, merges the counts, and brings the results back to ./results.
# Apply it each night: only the texts that are new or changed are counted again, and the merge runs only if a count differs.

terraform {
  required_providers {
    batchhub = { source = "terraform.local/local/batchhub" }
  }
}

resource "batchhub_storage_account" "main" {
  name          = "nightly"
  location      = "West Europe"
  force_destroy = true
}

resource "batchhub_account" "main" {
  name               = "nightly"
  location           = "West Europe"
  storage_account_id = batchhub_storage_account.main.id
}

resource "batchhub_pool" "workers" {
  name        = "workers"
  account_id  = batchhub_account.main.id
  vm_size     = "Standard_D2s_v3"
  fixed_scale = { target_dedicated_nodes = 4 }
}

resource "batchhub_job" "words" {
  name       = "words"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.workers.id
}

resource "batchhub_task_array" "count" {
  name           = "count"
  job_id         = batchhub_job.words.id
  input_files    = { dir = "texts", pattern = "**/*.txt" }
  resource_files = [{ file_path = "count.sh", source = "count.sh" }]
  command_line   = "sh count.sh"
  output_files   = [{ file_pattern = "counts", container = "results", path = "counts/$BATCHHUB_ITEM", required = true }]
}

resource "batchhub_task" "merge" {
  name             = "merge"
  job_id           = batchhub_job.words.id
  inputs_from      = [batchhub_task_array.count.results]
  resource_files   = [{ file_path = "merge.sh", source = "merge.sh" }]
  command_line     = "sh merge.sh"
  output_files     = [{ file_pattern = "total.txt", container = "results", path = "total.txt", required = true }]
  keep_last_output = true
}

# The apply waits here, and fails if any task does.
resource "batchhub_download" "results" {
  inputs_from = [batchhub_task_array.count.results, batchhub_task.merge.results]
  directory   = "results"
}
