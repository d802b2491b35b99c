const { test } = require("node:test");
const { assert, batch, all, refused, text, withJob, taskIn, stdout } = require("./harness");

const containerUrl = process.env.CONTAINER_URL;
const awkward = "é 50%+#.txt";
const names = (files) => files.map((file) => file.name);

test("a task gets its inputs and packages, and its output is uploaded", async () => {
  await withJob("staged", 1, {}, { applicationPackageReferences: [{ applicationId: "tool" }] });
  await batch.task.add("staged", {
    id: "t",
    commandLine: "sh -c 'tr a-z A-Z < in/greeting.txt > shout.txt; cat $AZ_BATCH_APP_PACKAGE_tool/name.txt $AZ_BATCH_APP_PACKAGE_data_1_0/name.txt'",
    applicationPackageReferences: [{ applicationId: "data", version: "1.0" }],
    resourceFiles: [{ storageContainerUrl: containerUrl, blobPrefix: "in/" }],
    outputFiles: [{ filePattern: "*.txt", destination: { container: { containerUrl, path: "out" } }, uploadOptions: { uploadCondition: "taskSuccess" } }],
  });
  assert.equal((await taskIn("staged", "t", "completed")).executionInfo.failureInfo, undefined);
  assert.equal(await stdout("staged", "t"), "tooldata");
});

test("a task's files are listed, read and deleted", async () => {
  await withJob("files", 1);
  await batch.task.add("files", { id: "t", commandLine: `sh -c 'for dir in . $AZ_BATCH_NODE_SHARED_DIR; do printf 0123456789 | tee $dir/a > "$dir/${awkward}"; done'` });
  await taskIn("files", "t", "completed");
  const listed = await all(batch.file, "listFromTask", "files", "t", { recursive: true, fileListFromTaskOptions: { filter: "startswith(name, 'wd/')", maxResults: 1 } });
  assert.deepEqual(names(listed), ["wd/a", `wd/${awkward}`]);

  const file = ["files", "t", `wd/${awkward}`];
  assert.equal(await text(batch.file.getFromTask(...file, { fileGetFromTaskOptions: { ocpRange: "bytes=2-4" } })), "234");
  const properties = await batch.file.getPropertiesFromTask(...file);
  assert.deepEqual([properties.contentLength, properties.ocpBatchFileIsdirectory], [10, false]);
  await assert.rejects(batch.file.getPropertiesFromTask(...file, { fileGetPropertiesFromTaskOptions: { ifModifiedSince: properties.lastModified } }), { statusCode: 304 });
  await batch.file.deleteFromTask(...file);
  await refused(batch.file.deleteFromTask(...file), 404, "FileNotFound");
});

test("a node's files are listed, read and deleted, and its logs are uploaded", async () => {
  const [{ id }] = await batch.computeNode.list("files");
  const listed = await all(batch.file, "listFromComputeNode", "files", id, {
    recursive: true,
    fileListFromComputeNodeOptions: { filter: "startswith(name, 'shared/')", maxResults: 1 },
  });
  assert.deepEqual(names(listed), ["shared/a", `shared/${awkward}`]);

  const file = ["files", id, `shared/${awkward}`];
  assert.equal(await text(batch.file.getFromComputeNode(...file)), "0123456789");
  assert.equal((await batch.file.getPropertiesFromComputeNode(...file)).contentLength, 10);
  await batch.file.deleteFromComputeNode(...file);
  await assert.rejects(batch.file.getPropertiesFromComputeNode(...file), { statusCode: 404 });

  const uploaded = await batch.computeNode.uploadBatchServiceLogs("files", id, { containerUrl, startTime: new Date("2020-01-01") });
  assert.ok(uploaded.numberOfFilesUploaded > 0);
});
