# Waits for the array, and fetches exactly the files that its tasks uploaded.
resource "batchhub_download" "takes" {
  inputs_from = [batchhub_task_array.takes.results]
  directory   = "film"
}

# Blob scene-7/settings.json becomes ./scene/settings.json.
resource "batchhub_download" "scene" {
  storage_account_id = batchhub_storage_account.data.id
  container          = "scenes"
  prefix             = "scene-7/"
  directory          = "scene"

  triggers = { settings = batchhub_storage_blob.settings.content_sha256 }
}
