const { test } = require("node:test");
const { assert, batch, all, refused, poolSpec, ids } = require("./harness");

test("applications are listed with their versions", async () => {
  assert.deepEqual(ids(await all(batch.application, "list", { applicationListOptions: { maxResults: 1 } })), ["data", "tool"]);
  assert.deepEqual((await batch.application.get("TOOL")).versions, ["1.0"]);
  await refused(batch.application.get("absent"), 404, "ApplicationNotFound");
});

test("a pool can be made from each supported image", async () => {
  const images = await all(batch.account, "listSupportedImages", {
    accountListSupportedImagesOptions: { filter: "verificationType eq 'verified' and osType eq 'linux'", maxResults: 1 },
  });
  assert.ok(images.length > 1);
  for (const [i, { imageReference, nodeAgentSKUId }] of images.entries()) {
    await batch.pool.add(poolSpec({ id: `image${i}`, virtualMachineConfiguration: { imageReference, nodeAgentSKUId } }));
  }
  const filter = "startswith(id, 'image')";
  assert.equal((await all(batch.pool, "list", { poolListOptions: { filter, maxResults: 1, expand: "stats" } })).length, images.length);
  const counts = await all(batch.account, "listPoolNodeCounts", {
    accountListPoolNodeCountsOptions: { filter: "poolId eq 'image0' or poolId eq 'image1'", maxResults: 1 },
  });
  assert.deepEqual(counts.map((count) => [count.poolId, count.dedicated.total]), [["image0", 0], ["image1", 0]]);
});
