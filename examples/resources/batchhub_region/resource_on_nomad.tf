# Its nodes are allocations of a Nomad cluster that has mutual TLS and ACLs.
resource "batchhub_region" "site" {
  name = "site"

  nomad = {
    address   = "https://nomad.example:4646"
    namespace = "batchhub"
    node_pool = "batch"
    token     = var.nomad_token

    ca              = file("nomad-agent-ca.pem")
    client_cert     = file("global-cli-nomad.pem")
    client_key      = sensitive(file("global-cli-nomad-key.pem"))
    tls_server_name = "server.global.nomad"
  }
}

variable "nomad_token" {
  type      = string
  sensitive = true
}
