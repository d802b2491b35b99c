// A job manager task. All it knows of its account is in the variables that the engine sets.
const assert = require("node:assert/strict");
const { BatchServiceClient } = require("@azure/batch");

const { AZ_BATCH_AUTHENTICATION_TOKEN, AZ_BATCH_ACCOUNT_URL, AZ_BATCH_JOB_ID } = process.env;
const credentials = {
  async signRequest(request) {
    request.headers.set("Authorization", `Bearer ${AZ_BATCH_AUTHENTICATION_TOKEN}`);
    return request;
  },
};
const batch = new BatchServiceClient(credentials, AZ_BATCH_ACCOUNT_URL);

batch.task.add(AZ_BATCH_JOB_ID, { id: "child", commandLine: "true" }).then(() => assert.rejects(batch.pool.list(), { statusCode: 403 }));
