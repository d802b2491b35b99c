# Every kind of resource. Whatever has a date is set so that no year changes the outcome.

terraform {
  required_providers {
    batchhub = { source = "terraform.local/local/batchhub" }
  }
}

resource "batchhub_region" "campus" {
  name     = "campus"
  zones    = ["north", "south"]
  vm_sizes = { Standard_D2s_v3 = { capacity_per_zone = 20, gpus = 1 } }
}

resource "batchhub_region" "joined" {
  name     = "joined"
  machines = { join_token_version = 2 }
}

resource "batchhub_storage_account" "data" {
  name                     = "data"
  location                 = "West Europe"
  account_replication_type = "GRS"
  secondary_location       = batchhub_region.campus.name
  force_destroy            = true
}

resource "batchhub_storage_blob" "input" {
  storage_account_id = batchhub_storage_account.data.id
  container          = "inputs"
  name               = "a folder/café"
  content            = "blob"
}

resource "batchhub_account" "main" {
  name               = "main"
  location           = "West Europe"
  storage_account_id = batchhub_storage_account.data.id
  quotas             = { dedicated_cores = 64 }
  tags               = { team = "render" }
}

resource "batchhub_application_package" "tool" {
  account_id = batchhub_account.main.id
  name       = "tool"
  version    = "1"
  source     = "tool"
  default    = true
}

resource "batchhub_pool" "main" {
  name_prefix              = "workers-"
  account_id               = batchhub_account.main.id
  vm_size                  = "Standard_D2s_v3"
  max_tasks_per_node       = 2
  fixed_scale              = { target_dedicated_nodes = 1, target_low_priority_nodes = 1 }
  node_placement           = { policy = "Zonal" }
  node_deallocation_method = "Requeue"
  start_task               = { command_line = "true" }
  application_packages     = [{ name = batchhub_application_package.tool.name }]
}

# It has no node, so that it pulls nothing, and opens on a machine that has no sandbox.
resource "batchhub_pool" "sandboxed" {
  name        = "sandboxed"
  account_id  = batchhub_account.main.id
  vm_size     = "Standard_D2s_v3"
  fixed_scale = { target_dedicated_nodes = 0 }
  isolation   = "sandbox"
  host_paths  = [{ path = "/srv/reference" }, { path = "/srv/scratch", writable = true }]
  start_task  = { container = { image_name = "127.0.0.1:1/tool", run_options = "--env A=b", working_directory = "ContainerImageDefault" } }

  container_configuration = {
    container_image_names = ["127.0.0.1:1/tool"]
    container_registries  = [{ registry_server = "127.0.0.1:1" }]
  }
}

resource "batchhub_job" "main" {
  name                          = "work"
  account_id                    = batchhub_account.main.id
  pool_id                       = batchhub_pool.main.id
  priority                      = 10
  common_environment_properties = { FROM_JOB = " job" }
  job_preparation_task          = { command_line = "true" }
  job_release_task              = { command_line = "true" }
}

# It prints its process id, which a second run would change.
resource "batchhub_task" "succeeded" {
  name                = "succeeded"
  job_id              = batchhub_job.main.id
  command_line        = "sh -c 'echo $$ | tee out'"
  output_files        = [{ file_pattern = "out", container = "outputs" }]
  wait_for_completion = true
}

resource "batchhub_task" "failed" {
  name               = "failed"
  job_id             = batchhub_job.main.id
  command_line       = "sh -c 'echo no paper >&2; exit 3'"
  task_retry_maximum = 1
  exit_conditions    = { exit_codes = [{ code = 3, dependency_action = "satisfy" }] }
}

resource "batchhub_task_array" "items" {
  name                = "items"
  job_id              = batchhub_job.main.id
  items               = { a = "1", b = "2" }
  command_line        = "printenv BATCHHUB_ITEM"
  resources           = { memory = "256MiB", processes = 50 }
  wait_for_completion = true
}

resource "batchhub_task_array" "files" {
  name                = "files"
  job_id              = batchhub_job.main.id
  input_files         = { dir = "texts", pattern = "*.txt" }
  command_line        = "sh -c 'cat \"$BATCHHUB_ITEM\"'"
  wait_for_completion = true
}

# It runs until the test terminates it.
resource "batchhub_task" "running" {
  name            = "running"
  job_id          = batchhub_job.main.id
  command_line    = "sleep 86400"
  checkpoint      = { container = "checkpoints", interval = "1h" }
  exit_conditions = { default = { dependency_action = "satisfy" } }
}

# Its tasks have no records yet, and start in another order than they are listed in.
resource "batchhub_task_array" "queued" {
  name             = "queued"
  job_id           = batchhub_job.main.id
  items            = { B = "upper", a = "lower" }
  depends_on_tasks = [batchhub_task.running.name]
  command_line     = "printenv BATCHHUB_ITEM"
}

resource "batchhub_task" "waiting" {
  name             = "waiting"
  job_id           = batchhub_job.main.id
  depends_on_tasks = [batchhub_task.succeeded.name, batchhub_task.failed.name, batchhub_task_array.items.name, batchhub_task.running.name]
  command_line     = "sh -c 'cat \"a folder/café\" local \"$AZ_BATCH_APP_PACKAGE_tool/packed\" given; printf \"$FROM_JOB\"'"
  resources        = { cores = 0.5, output = "1MB" }
  depends_on       = [batchhub_storage_blob.input]

  resource_files = [
    { auto_storage_container_name = "inputs" },
    { file_path = "local", source = "local" },
    { file_path = "given", content = "content" },
  ]
}

resource "batchhub_download" "outputs" {
  storage_account_id = batchhub_storage_account.data.id
  container          = "outputs"
  directory          = "results"
  triggers           = { task = batchhub_task.succeeded.id }
}

resource "batchhub_job" "pipeline" {
  name          = "pipeline"
  account_id    = batchhub_account.main.id
  pool_id       = batchhub_pool.main.id
  retry_backoff = { initial = "1s" }
  kill_grace    = "1s"
}

resource "batchhub_task_array" "sweep" {
  name             = "sweep"
  job_id           = batchhub_job.pipeline.id
  matrix           = { seed = [1, 2], rate = [0.5] }
  command_line     = "printenv BATCHHUB_ITEM"
  output_files     = [{ file_pattern = "../stdout.txt", container = "stages", path = "sweep/$BATCHHUB_KEY", required = true }]
  keep_last_output = true
}

resource "batchhub_task_array" "follow" {
  name         = "follow"
  job_id       = batchhub_job.pipeline.id
  items_from   = batchhub_task_array.sweep.results
  command_line = "sh -c 'cat sweep/*'"
  output_files = [{ file_pattern = "../stdout.txt", container = "stages", path = "follow/$BATCHHUB_KEY" }]
}

resource "batchhub_task" "gather" {
  name                = "gather"
  job_id              = batchhub_job.pipeline.id
  inputs_from         = [batchhub_task_array.follow.results]
  command_line        = "sh -c 'cat follow/*'"
  wait_for_completion = true
}

resource "batchhub_download" "stages" {
  inputs_from = [batchhub_task_array.follow.results]
  directory   = "stages"
}

resource "batchhub_job_schedule" "nightly" {
  name       = "nightly"
  account_id = batchhub_account.main.id
  schedule   = { do_not_run_until = "2200-01-01T00:00:00Z", cron = "30 2 * * *", time_zone = "Europe/Paris" }
  keep_jobs  = 3
  job        = { pool_id = batchhub_pool.main.id, job_manager_task = { command_line = "true" } }
}

resource "batchhub_job_schedule" "later" {
  name       = "later"
  account_id = batchhub_account.main.id
  schedule   = { do_not_run_until = "2200-01-01T00:00:00Z", recurrence_interval = "24h" }
  job        = { pool_id = batchhub_pool.main.id, job_manager_task = { command_line = "true" } }
}

resource "batchhub_task_hub" "main" {
  name            = "main"
  account_id      = batchhub_account.main.id
  profile         = "netherite"
  partition_count = 2
  force_destroy   = true
  tasks           = { job_id = batchhub_job.main.id }
}

resource "batchhub_orchestration" "waiting" {
  task_hub_id = batchhub_task_hub.main.id
  name        = "sum"
  instance_id = "waiting"
  input       = jsonencode({ steps = 5 })
}

resource "batchhub_task_hub" "managed" {
  name       = "managed"
  account_id = batchhub_account.main.id
  host_json  = jsonencode({ extensions = { durableTask = { maxConcurrentActivityFunctions = 7 } } })
  workers    = { pool_id = batchhub_pool.main.id, command_line = "sleep 86400", max = 1 }
}

resource "batchhub_account" "site" {
  for_each = { primary = "East US", standby = batchhub_region.campus.name }

  name     = "billing"
  location = each.value
}

resource "batchhub_pool" "site" {
  for_each = batchhub_account.site

  name       = "elastic"
  account_id = each.value.id
  vm_size    = "Standard_D2s_v3"
  auto_scale = { formula = "$TargetDedicatedNodes = min(1, $PendingTasks);" }
}

resource "batchhub_job" "site" {
  for_each = batchhub_pool.site

  name       = "invoices"
  account_id = each.value.account_id
  pool_id    = each.value.id
}

resource "batchhub_failover" "invoices" {
  name           = "invoices"
  primary_job_id = batchhub_job.site["primary"].id
  standby_job_id = batchhub_job.site["standby"].id
}

resource "batchhub_fault" "empty_zone" {
  kind     = "zone"
  location = batchhub_region.campus.name
  zone     = "south"

  depends_on = [batchhub_failover.invoices]
}

output "keys" {
  value     = [batchhub_account.main.primary_access_key, batchhub_task_hub.main.access_key, batchhub_failover.invoices.access_key]
  sensitive = true
}
