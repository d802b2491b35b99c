# Its nodes run on the machines on which "batchhub join" runs.
resource "batchhub_region" "lab" {
  name     = "lab"
  machines = {}
}

output "join_token" {
  value     = batchhub_region.lab.join_token
  sensitive = true
}
