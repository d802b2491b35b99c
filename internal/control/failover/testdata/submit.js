// Adds a chain of tasks with Azure's client, each adding its number to the sum of the one before, until the file "stop" exists.
const { existsSync } = require("node:fs");
const { setTimeout: pause } = require("node:timers/promises");
const { BatchServiceClient, BatchSharedKeyCredentials } = require("@azure/batch");

const { AZURE_BATCH_ACCOUNT, AZURE_BATCH_ACCESS_KEY, AZURE_BATCH_ENDPOINT, SUMS } = process.env;
// With no retries, any call that the failover fails to carry ends the script.
const client = new BatchServiceClient(new BatchSharedKeyCredentials(AZURE_BATCH_ACCOUNT, AZURE_BATCH_ACCESS_KEY), AZURE_BATCH_ENDPOINT, {
  noRetryPolicy: true,
});

const link = (n) => ({
  id: `${n}`,
  commandLine: `sh -c 'cd "$SUMS" && echo ${n} $AZ_BATCH_POOL_ID >> starts && echo $(($(cat ${n - 1}) + ${n})) > $$ && mv $$ ${n} && cat ${n}'`,
  environmentSettings: [{ name: "SUMS", value: SUMS }],
  dependsOn: { taskIds: n > 1 ? [`${n - 1}`] : [] },
});

async function main() {
  let longest = 0;
  for (let n = 1; !existsSync(`${SUMS}/stop`); await pause(100)) {
    const began = Date.now();
    if (n % 3 === 1) {
      await client.task.add("work", link(n++));
    } else {
      const { value } = await client.task.addCollection("work", [link(n++), link(n++)]);
      if (value.some((result) => result.status !== "success")) throw new Error(JSON.stringify(value));
    }
    longest = Math.max(longest, Date.now() - began);
    console.log(`acknowledged ${n - 1}`);
  }
  console.error(`the longest call took ${longest} ms`);
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
